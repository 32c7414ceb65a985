// Prepared calls in CUDA graphs. The files run in the order of their names, so the first case here
// is the first use of every kernel, of NVRTC and of cuBLAS.

#include <set>

#include "guest.hpp"

namespace test {
namespace {

TEST_SUITE_BEGIN("capture" * doctest::skip(device_name() != "cuda"));

class Graph {
 public:
  /// In the strictest mode, which is PyTorch's.
  Graph(cudaStream_t stream, const std::function<void()>& work) : stream_(stream) {
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    CHECK_NOTHROW(work());
    REQUIRE(cudaStreamEndCapture(stream, &graph_) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&runnable_, graph_, 0) == cudaSuccess);
  }
  ~Graph() {
    cudaGraphExecDestroy(runnable_);
    cudaGraphDestroy(graph_);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void replay() const { REQUIRE(cudaGraphLaunch(runnable_, stream_) == cudaSuccess); }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t runnable_ = nullptr;
};

TEST_CASE("every standard op is captured cold, and replays rightly after other ops have run") {
  tl::Registry registry = make_registry();
  std::set<std::string> captured;
  const auto capture = [&](const Subject& subject) {
    if (!is_standard(subject) ||
        (subject.dtype != DType::float32 && captured.contains(subject.op.name) && !is_sweep() &&
         subject.op.form == "elementwise"))
      return;
    captured.insert(subject.op.name);
    Guest guest;
    const GuestCall call(guest, registry, subject);
    registry.empty_cache();
    const Graph graph(guest.stream, [&] { call.run(); });
    CHECK(registry.cached_bytes() == 0);

    // Memory that the graph shared with the registry would now be theirs, and be overwritten.
    Tensors others;
    for (const Tensor& input : call.inputs)
      others.push_back(registry.full(input.shape(), 7, DType::float32, input.device()));
    registry.synchronize();
    for (int round = 0; round < 2; ++round) {
      const Tensors values = subject.inputs();
      call.upload(values);
      graph.replay();
      call.check(subject, values);
    }
    for (const Tensor& other : others)
      CHECK(other.to_vector<float>() == std::vector<float>(other.numel(), 7));
  };
  for (const DType dtype : {DType::float32, DType::int32, DType::complex64, DType::boolean})
    for_each_op(dtype, 3, 5, capture);
  CHECK(captured.size() == tl::Registry::with_standard_ops().size());
}

TEST_CASE("a card opens during a capture, and a hand-written kernel follows the call's stream") {
  const tl::Registry registry = make_registry();
  Guest guest;
  Tensor x;
  Tensor y;
  const Graph graph(guest.stream, [&] {
    x = guest.buffer(registry, {2}, DType::float32);
    y = guest.buffer(registry, {2}, DType::float32);
    registry.prepare("rms_norm", {{"epsilon", 12.5}}).forward({x, x}, {y}, guest.options());
    const Tensor none = guest.buffer(registry, {0}, DType::float32);
    registry.prepare("neg").forward({none}, {none}, guest.options());
  });
  guest.upload(x, floats({3, 4}));
  graph.replay();
  guest.wait();
  CHECK_VALUES(y, {1.8, 3.2}, 1e-7);
}

TEST_CASE("a call that needs the CPU is refused, and the capture goes on") {
  Guest guest;
  const Tensor x = guest.buffer(standard(), {2}, DType::float32);
  const Tensor y = guest.buffer(standard(), {2}, DType::float32);
  const tl::Value indices{1, 0};
  const Graph graph(guest.stream, [&] {
    CHECK_REFUSED(device, "[take] a CUDA graph cannot capture this call",
                  standard().prepare("take").forward({x, indices}, {y}, guest.options()));
    standard().prepare("mul").forward({x, 3}, {y}, guest.options());
  });
  guest.upload(x, floats({1, 2}));
  graph.replay();
  guest.wait();
  CHECK_VALUES(y, {3, 6});
  standard().prepare("take").forward({x, indices}, {y}, guest.options());
  guest.wait();
  CHECK_VALUES(y, {2, 1});
}

TEST_CASE("a replay's fault is reported by the next synchronize") {
  Guest guest;
  const Tensor x = guest.buffer(standard(), {1}, DType::int64);
  const Tensor y = guest.buffer(standard(), {1}, DType::int64);
  const Graph graph(guest.stream,
                    [&] { standard().prepare("div").forward({6, x}, {y}, guest.options()); });
  guest.upload(x, integers({0}));
  graph.replay();
  guest.wait();
  CHECK_REFUSED(value, "[div] integer division by zero", standard().synchronize());
}

TEST_CASE("a caller's stream needs its memory too") {
  Guest guest;
  const Tensor x = guest.buffer(standard(), {2}, DType::float32);
  CHECK_REFUSED(argument, "[neg] a stream needs `scratch`",
                standard().prepare("neg").call({x}, {.stream = guest.stream}));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
