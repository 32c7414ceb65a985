// Finding the indexing ops' windows. `axis_fields` has six numbers for each axis that matters.

struct Axis {
  extent: i32,
  size: i32,
  step: i32,
  number: i32,
  start_number: i32,
  dense_step: i32,
}

fn axis_at(i: i32) -> Axis {
  return Axis(axis_fields(6 * i), axis_fields(6 * i + 1), axis_fields(6 * i + 2),
              axis_fields(6 * i + 3), axis_fields(6 * i + 4), axis_fields(6 * i + 5));
}

fn start_of(window: i32, axis: Axis) -> i32 {
  if axis.start_number < 0 { return 0; }
  let given = index_at(window * vector_length() + axis.start_number);
  let start = saturated_i32(given);
  if rule == clamped { return clamp(start, 0, axis.extent - axis.size); }
  // A window that is wholly outside stays so, but near enough that no offset overflows.
  if rule == dropped { return clamp(start, -axis.size, axis.extent); }
  if start >= -axis.extent && start < axis.extent { return start + select(0, axis.extent, start < 0); }
  refuse_index(given, axis.number, axis.extent);
  return 0;
}

fn offset_of(window: i32) -> i32 {
  var offset = 0;
  for (var i = 0; i < axis_count(); i++) { offset += start_of(window, axis_at(i)) * axis_at(i).step; }
  return offset;
}

// A run's number in x, or -1 if it is outside, and its offset within its window of the dense tensor.
fn locate_run(window: i32, in_window: i32) -> vec2<i32> {
  var rest = in_window;
  var found = vec2(0, 0);
  var is_inside = true;
  for (var i = 0; i < axis_count(); i++) {
    let axis = axis_at(i);
    let within = rest % axis.size;
    let index = start_of(window, axis) + within;
    is_inside = is_inside && index >= 0 && index < axis.extent;
    found += vec2(index * axis.step, within * axis.dense_step);
    rest /= axis.size;
  }
  return vec2(select(-1, found.x, is_inside), found.y);
}
