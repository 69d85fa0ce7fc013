"""The functions of the C and maths libraries that all platforms have."""

from paddle_mlir.native.language import Address, Int32, external

malloc = external("malloc", Address, int)
calloc = external("calloc", Address, int, int)
realloc = external("realloc", Address, Address, int)
free = external("free", None, Address)
memmove = external("memmove", Address, Address, Address, int)
memset = external("memset", Address, Address, Int32, int)
snprintf = external("snprintf", Int32, Address, int, str, ...)
strtod = external("strtod", float, str, Address)

cos = external("cos", float, float)
exp = external("exp", float, float)
floor = external("floor", float, float)
ldexp = external("ldexp", float, float, Int32)
log2 = external("log2", float, float)
sin = external("sin", float, float)
sqrt = external("sqrt", float, float)
