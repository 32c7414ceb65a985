// One level of a reduction's tree. Each thread joins a few terms of one result, `chunks()` apart.

fn each(thread: i32) {
  // Neighbouring threads read neighbouring elements.
  let by_results = results_are_adjacent() != 0;
  let result = select(thread / chunks(), thread % results(), by_results);
  var position = select(thread % chunks(), thread / results(), by_results);
  var state = term(result, position);
  while terms() - position > chunks() {
    position += chunks();
    state = join(state, term(result, position));
  }
  conclude(thread, state);
}
