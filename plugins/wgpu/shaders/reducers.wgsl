// What reductions keep of their terms, in four words.

alias State = vec4<u32>;

// A sum is also kept scaled down, in case it overflows on the way.
fn summand(x: f32) -> State { return State(bits(x), bits(x * 0x1p-32f), 0u, 0u); }
fn join_sums(a: State, b: State) -> State {
  return State(bits(from_bits(a.x) + from_bits(b.x)), bits(from_bits(a.y) + from_bits(b.y)), 0u, 0u);
}
fn sum_over(state: State, divisor: f32) -> f32 {
  let plain = from_bits(state.x);
  return select(kept(from_bits(state.y) / divisor) * 0x1p32f, plain / divisor, is_finite(plain));
}
// x - part * sum, from the first two words of the sum's state.
fn less_part_of_sum(x: f32, part: f32, sum: wide) -> f32 {
  let scaled = sub_f32(mul_f32(x, 0x1p-32f), mul_f32(part, from_bits(sum.y))) * 0x1p32f;
  return select(scaled, sub_f32(kept(x), mul_f32(part, from_bits(sum.x))), is_finite(from_bits(sum.x)));
}

// A product is the mantissa and exponent of its ordinary factors, and counts (up to 3) of the zeros
// and the infinities. A NaN is one of each. So nothing overflows, and a factor can be taken out again.
fn product(mantissa: f32, exponent: i32, counts: vec2<u32>) -> wide {
  let few = min(counts, vec2(3u));
  return wide(bits(mantissa), bitcast<u32>(clamp(exponent, -(1 << 26), 1 << 26) << 4u) | (few.x << 2u) | few.y);
}
fn exponent_of(p: wide) -> i32 { return bitcast<i32>(p.y) >> 4u; }
fn counts_of(p: wide) -> vec2<u32> { return vec2(p.y >> 2u, p.y) & vec2(3u); }

fn factor(x: f32) -> wide {
  if is_ordinary(x) { return product(split(x).mantissa, split(x).exponent, vec2(0u)); }
  return product(copysign(1.0, x), 0, vec2(u32(is_zero(x) || is_nan(x)), u32(!is_finite(x))));
}
fn join_products(a: wide, b: wide) -> wide {
  let parts = split(from_bits(a.x) * from_bits(b.x));
  return product(parts.mantissa, exponent_of(a) + exponent_of(b) + parts.exponent, counts_of(a) + counts_of(b));
}
fn value_of(p: wide) -> f32 {
  let has = counts_of(p) != vec2(0u);
  if !any(has) { return scale(from_bits(p.x), exponent_of(p)); }
  return select(copysign(select(0.0, infinity(), has.y), from_bits(p.x)), not_a_number(), all(has));
}
// The gradient for the factor x of p.
fn times_others(upstream: f32, p: wide, x: f32) -> f32 {
  let own = factor(x);
  let others = product(from_bits(p.x) / from_bits(own.x), exponent_of(p) - exponent_of(own),
                       counts_of(p) - counts_of(own));
  return value_of(join_products(others, factor(upstream)));
}

// A contender is its rank, its position and its bits. The first of equals wins.
fn join_contenders(a: State, b: State) -> State {
  return select(b, a, a.x > b.x || (a.x == b.x && a.y < b.y));
}

// e^(x - top), with what the subtraction rounds away put back.
fn exp_below(x: f32, top: f32) -> f32 {
  let difference = exact_sum(x, negated(top));
  return exp_of_sum(difference.x, difference.y);
}

// An element of softmax, for a row whose exponentials add up to 1 + rest.
fn share(x: f32, top: f32, rest: f32) -> f32 { return kept(exp_below(x, top) / add_f32(1.0, rest)); }
