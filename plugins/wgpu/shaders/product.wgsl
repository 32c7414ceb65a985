// A batch of matrix products. A workgroup of side x side threads makes a tile of one result, 4 x 4
// elements to a thread, over one slice of the depth.

alias Four = vec4<Number>;

var<workgroup> from_left: array<Four, side * side>;
var<workgroup> from_right: array<Four, side * side>;

fn left_element(first: i32, row: i32, k: i32) -> Number {
  if row >= rows() || k >= depth() { return Number(); }
  return Number(left(first + row * left_row_step() + k * left_depth_step()));
}

fn right_element(first: i32, column: i32, k: i32) -> Number {
  if column >= columns() || k >= depth() { return Number(); }
  return Number(right(first + column * right_column_step() + k * right_depth_step()));
}

fn store_row(first: i32, row: i32, column: i32, sums: Four) {
  if row >= rows() { return; }
  for (var i = 0; i < min(4, columns() - column); i++) {
    let at = first + row * result_row_step() + column + i;
    var sum = Element(sums[i]);
    if depth_start() != 0 { sum = plus(result(at), sum); }
    set_result(at, sum);
  }
}

fn each_group(group: i32, thread: i32) {
  let across = (columns() - 1) / (4 * side) + 1;
  let down = (rows() - 1) / (4 * side) + 1;
  let first_column = group % across * 4 * side;
  let first_row = group / across % down * 4 * side;
  let slice = group / across / down % slices();
  let first = batch(group / across / down / slices());
  let x = thread % side;
  let y = thread / side;

  var sums: array<Four, 4>;
  let start = depth_start() + slice * slice_depth;
  for (var done = 0; done < min(slice_depth, depth() - start); done += side) {
    let k = start + done + y;
    let row = first_row + 4 * x;
    let column = first_column + 4 * x;
    from_left[thread] = Four(left_element(first[0], row, k), left_element(first[0], row + 1, k),
                             left_element(first[0], row + 2, k), left_element(first[0], row + 3, k));
    from_right[thread] =
        Four(right_element(first[1], column, k), right_element(first[1], column + 1, k),
             right_element(first[1], column + 2, k), right_element(first[1], column + 3, k));
    workgroupBarrier();
    for (var i = 0; i < side; i++) {
      let a = from_left[i * side + y];
      let b = from_right[i * side + x];
      sums[0] += a.x * b;
      sums[1] += a.y * b;
      sums[2] += a.z * b;
      sums[3] += a.w * b;
    }
    workgroupBarrier();
  }
  for (var i = 0; i < 4; i++) {
    store_row(first[2] + slice * slice_step(), first_row + 4 * y + i, first_column + 4 * x, sums[i]);
  }
}
