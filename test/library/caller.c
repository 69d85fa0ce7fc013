/* Calls the model of test_libraries.py in all the ways that the tests look at, and prints what comes. */

#include <stdio.h>

#include "libone.h"

static void print(one_model *model, DLTensor *inputs) {
  DLManagedTensor *outputs[ONE_OUTPUT_COUNT];
  int status = one_run(model, inputs, outputs);
  if (status != ONE_OK) {
    printf("%d %s\n", status, one_last_error());
    return;
  }
  for (int number = 0; number < ONE_OUTPUT_COUNT; number++) {
    DLTensor *tensor = &outputs[number]->dl_tensor;
    int64_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++) {
      count *= tensor->shape[axis];
    }
    double sum = 0;
    for (int64_t at = 0; at < count; at++) {
      double weight = (double)(at % 7 + 1);
      sum += weight * (tensor->dtype.code == kDLFloat ? ((float *)tensor->data)[at]
                                                      : (double)((int64_t *)tensor->data)[at]);
    }
    printf("%d %.6e ", (int)count, sum);
    outputs[number]->deleter(outputs[number]);
  }
  printf("\n");
}

int main(void) {
  static float x[2 * 32 * 30 * 30];
  for (int at = 0; at < 2 * 32 * 30 * 30; at++) {
    x[at] = (float)(at * 7 % 23) / 23;
  }
  int64_t shape[] = {2, 32, 30, 30}, one[] = {1}, row = 1;
  DLTensor inputs[] = {
      {x, {kDLCPU, 0}, 4, {kDLFloat, 32, 1}, shape, NULL, 0},
      {&row, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, one, NULL, 0},
  };
  for (int threads = 0; threads < 4; threads += 3) {
    one_model *model;
    int status = one_create(threads, &model);
    if (status != ONE_OK) {
      printf("%d %s\n", status, one_last_error());
      return 0;
    }
    for (row = 2; row > 0; row--) {
      print(model, inputs);
    }
    one_destroy(model);
  }
  return 0;
}
