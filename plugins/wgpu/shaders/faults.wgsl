// Errors in the elements. The first thread to meet one is the one that is heard.

fn report(index: wide, axis: i32, extent: i32) {
  if atomicExchange(&fault[0], 1u) != 0u { return; }
  atomicStore(&fault[1], u32(op_number()));
  atomicStore(&fault[2], index.x);
  atomicStore(&fault[3], index.y);
  atomicStore(&fault[4], bitcast<u32>(axis));
  atomicStore(&fault[5], u32(extent));
}

fn report_zero_divisor_if(is_zero_divisor: bool) {
  if is_zero_divisor { report(wide(), -1, 0); }
}

fn div_i32(a: i32, b: i32) -> i32 {
  report_zero_divisor_if(b == 0);
  return a / b;
}
fn div_u32(a: u32, b: u32) -> u32 {
  report_zero_divisor_if(b == 0u);
  return a / b;
}

fn pow_u32(base: u32, exponent: u32) -> u32 {
  var result = 1u;
  var square = base;
  for (var rest = exponent; rest != 0u; rest >>= 1u) {
    result *= select(1u, square, (rest & 1u) != 0u);
    square *= square;
  }
  return result;
}

// A negative power is 1 over the positive one, truncated.
fn pow_i32(base: i32, exponent: i32) -> i32 {
  report_zero_divisor_if(base == 0 && exponent < 0);
  let power = bitcast<i32>(pow_u32(bitcast<u32>(base), bitcast<u32>(exponent)));
  return select(power, 0, exponent < 0 && base != 1 && base != -1);
}
