#pragma once

// The text of each file in shaders/.

#include <string>

namespace tl_wgpu::wgsl {

extern const char* const exact;
extern const char* const faults;
extern const char* const math;
extern const char* const numbers;
extern const char* const product;
extern const char* const reduce;
extern const char* const reducers;
extern const char* const windows;

/// What every kernel is compiled with.
std::string library();

}  // namespace tl_wgpu::wgsl
