#pragma once

// MinGW's sines know 66 bits of pi, and so are wrong for large arguments and near their zeros. Its
// fma rounds twice. These take their place at link time, and call those of Windows itself.

#ifdef __MINGW32__

// As in windows.h, whose macros a plugin's author has not asked for.
struct HINSTANCE__;
extern "C" __declspec(dllimport) HINSTANCE__* LoadLibraryA(const char*);
extern "C" __declspec(dllimport) long long (*GetProcAddress(HINSTANCE__*, const char*))();

namespace tl::math::mingw {

template <class Function>
Function* from_windows(const char* name) {
  const auto address = GetProcAddress(LoadLibraryA("ucrtbase.dll"), name);
  return reinterpret_cast<Function*>(reinterpret_cast<void*>(address));
}

#define TL_FROM_WINDOWS(Result, name, parameters, arguments)           \
  [[gnu::used]] inline Result name parameters asm(#name);              \
  inline Result name parameters {                                      \
    static auto* const function = from_windows<decltype(name)>(#name); \
    return function arguments;                                         \
  }
TL_FROM_WINDOWS(double, sin, (double x), (x))
TL_FROM_WINDOWS(double, cos, (double x), (x))
TL_FROM_WINDOWS(float, sinf, (float x), (x))
TL_FROM_WINDOWS(float, cosf, (float x), (x))
TL_FROM_WINDOWS(double, fma, (double a, double b, double c), (a, b, c))
TL_FROM_WINDOWS(float, fmaf, (float a, float b, float c), (a, b, c))
#undef TL_FROM_WINDOWS

// g++ and the complex functions call these.
[[gnu::used]] inline void sincos(double x, double* sine, double* cosine) asm("sincos");
[[gnu::used]] inline void sincosf(float x, float* sine, float* cosine) asm("sincosf");
inline void sincos(double x, double* sine, double* cosine) { *sine = sin(x), *cosine = cos(x); }
inline void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }

}  // namespace tl::math::mingw

#endif
