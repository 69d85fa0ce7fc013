/* Read a handwritten digit with the library that pd-compile makes of examples/digits. */

#include <stdio.h>
#include <string.h>

#include "libdigits.h"

static const char *const PICTURE[8] = {
    "  +##:  ",
    " .#:+#  ",
    "    +#  ",
    "   +#:  ",
    "    +#: ",
    "     +# ",
    " .+ .#+ ",
    "  +##+  ",
};

int main(void) {
  const char *inks = " .:+#";
  float pixels[8][8];
  for (int row = 0; row < 8; row++) {
    puts(PICTURE[row]);
    for (int column = 0; column < 8; column++) {
      pixels[row][column] = (float)(strchr(inks, PICTURE[row][column]) - inks) / 4;
    }
  }

  digits_model *model;
  if (digits_create(0, &model) != DIGITS_OK) {
    fprintf(stderr, "%s\n", digits_last_error());
    return 1;
  }

  int64_t shape[] = {1, 1, 8, 8};
  DLTensor image = {
      .data = pixels, .device = {kDLCPU, 0}, .ndim = 4, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  DLManagedTensor *outputs[DIGITS_OUTPUT_COUNT];
  if (digits_run(model, &image, outputs) != DIGITS_OK) {
    fprintf(stderr, "%s\n", digits_last_error());
    return 1;
  }

  const float *probabilities = outputs[0]->dl_tensor.data;
  int best = 0;
  for (int digit = 1; digit < 10; digit++) {
    if (probabilities[digit] > probabilities[best]) {
      best = digit;
    }
  }
  printf("This is a %d, with a probability of %.2f.\n", best, probabilities[best]);

  outputs[0]->deleter(outputs[0]);
  digits_destroy(model);
  return 0;
}
