// MinGW's own long double functions are too rough to be references.

#include <quadmath.h>

#include <tl/math/mingw.hpp>

extern "C" {
long double sinl(long double x) { return sinq(x); }
long double cosl(long double x) { return cosq(x); }
long double powl(long double x, long double y) { return powq(x, y); }
void sincosl(long double x, long double* sine, long double* cosine) {
  *sine = sinq(x);
  *cosine = cosq(x);
}
}
