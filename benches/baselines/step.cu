// The CUDA baseline for one simulation step. It sorts with CUB's radix sort over only the key bits in use,
// gathers the particles into cell order, and then runs one thread per particle over the nearby rows of cells.
// The three workloads are defined in docs/performance.md.
//
//   nvcc -O3 -use_fast_math -std=c++17 -arch=native step.cu -o step
//   ./step boids|life|circles PARTICLES STEPS
#include <cub/cub.cuh>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call)                                                      \
  if (cudaError_t e = (call); e != cudaSuccess) {                        \
    fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e));   \
    exit(1);                                                             \
  }

enum Rule { BOIDS, LIFE, CIRCLES };
constexpr int BLOCK = 256, TYPES = 6;
constexpr float H = 1.f / 60, MAX_SPEED = 0.25f, TAU = 6.28318530718f;

// A particle is one float4: (x, y, vx, vy) in 2D, (x, y, z, 0) for circles.
struct World {
  int n, side, cells;
  float size, radius;
  float matrix[TYPES * TYPES];
};

struct Mulberry32 {
  uint32_t state;
  uint32_t bits() {
    uint32_t t = state += 0x6D2B79F5;
    t = (t ^ (t >> 15)) * (t | 1);
    t ^= t + (t ^ (t >> 7)) * (t | 61);
    return t ^ (t >> 14);
  }
  double next() { return (bits() >> 8) / 16777216.0; }
};

__device__ int axis_cell(const World& w, float x) {
  return min(max(int(floorf(x * (w.side / w.size))), 0), w.side - 1);
}

template <Rule R>
__global__ void hash(const __grid_constant__ World w, const float4* state, uint32_t* key, uint32_t* index) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= w.n) return;
  float4 p = state[i];
  int z = R == CIRCLES ? axis_cell(w, p.z) : 0;
  key[i] = (z * w.side + axis_cell(w, p.y)) * w.side + axis_cell(w, p.x);
  index[i] = i;
}

// Gathers into cell order, and finds each cell's first particle by binary search.
template <Rule R>
__global__ void ranges(const __grid_constant__ World w, const uint32_t* key, const uint32_t* index,
                       const float4* state, const uint8_t* type, float4* sorted, uint8_t* sorted_type, int* start) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < w.n) {
    sorted[i] = state[index[i]];
    if (R == LIFE) sorted_type[i] = type[index[i]];
  }
  if (i > w.cells) return;
  int lo = 0, hi = w.n;
  while (lo < hi) {
    int mid = (lo + hi) / 2;
    if (key[mid] < i) lo = mid + 1; else hi = mid;
  }
  start[i] = lo;
}

// Calls visit(j, x, y) for every candidate j, where (x, y) is the periodic image of `me` nearest to j's cell.
template <class Visit>
__device__ void walk_torus(const World& w, const int* __restrict__ start, float4 me, Visit visit) {
  int cx = axis_cell(w, me.x), cy = axis_cell(w, me.y), s = w.side;
  auto span = [&](int first, int last, float x, float y) {
    for (int j = start[first], end = start[last + 1]; j < end; j++) visit(j, x, y);
  };
  for (int row = cy - 1; row <= cy + 1; row++) {
    int laps = row < 0 ? 1 : row >= s ? -1 : 0, base = (row + laps * s) * s;
    float y = me.y + laps * w.size;
    span(base + max(cx - 1, 0), base + min(cx + 1, s - 1), me.x, y);
    if (cx == 0) span(base + s - 1, base + s - 1, me.x + w.size, y);
    if (cx == s - 1) span(base, base, me.x - w.size, y);
  }
}

__device__ float4 move(const World& w, float4 p, float ax, float ay, float min_speed, float friction) {
  float vx = p.z + ax * H, vy = p.w + ay * H;
  float per_speed = rsqrtf(fmaxf(vx * vx + vy * vy, 1e-30f));
  float k = fminf(fmaxf(1.f, min_speed * per_speed), MAX_SPEED * per_speed) * friction;
  float x = p.x + vx * k * H, y = p.y + vy * k * H;
  return {x - w.size * floorf(x / w.size), y - w.size * floorf(y / w.size), vx * k, vy * k};
}

// With COUNT, the kernel also counts the neighbours. It is off in the timed steps.
template <Rule R, bool COUNT>
__global__ void force(const __grid_constant__ World w, const float4* __restrict__ in,
                      const uint8_t* __restrict__ in_type, const int* __restrict__ start, float4* out,
                      uint8_t* out_type, unsigned long long* neighbours) {
  __shared__ float matrix[TYPES * TYPES];
  if (R == LIFE) {
    if (threadIdx.x < TYPES * TYPES) matrix[threadIdx.x] = w.matrix[threadIdx.x];
    __syncthreads();
  }
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= w.n) return;
  const float4 me = in[i];
  const float reach2 = w.radius * w.radius, per_radius = 1 / w.radius;
  float n = 0, fx = 0, fy = 0, fz = 0;

  if constexpr (R == BOIDS) {
    float px = 0, py = 0, vx = 0, vy = 0;
    walk_torus(w, start, me, [&](int j, float x, float y) {
      float4 o = in[j];
      float dx = o.x - x, dy = o.y - y, r2 = dx * dx + dy * dy;
      if (r2 >= reach2 || j == i) return;
      float push = r2 < reach2 * 0.0625f ? 1 / fmaxf(r2, reach2 * 0.0025f) : 0;
      n += 1, px += dx, py += dy, vx += o.z, vy += o.w, fx -= dx * push, fy -= dy * push;
    });
    fx *= 0.003125f, fy *= 0.003125f;
    if (n > 0) fx += 12 * (vx / n - me.z) + 16 * px / n, fy += 12 * (vy / n - me.w) + 16 * py / n;
    out[i] = move(w, me, fx, fy, 0.1f, 1);
  } else if constexpr (R == LIFE) {
    const float* matrix_row = matrix + TYPES * in_type[i];
    walk_torus(w, start, me, [&](int j, float x, float y) {
      float4 o = in[j];
      float dx = o.x - x, dy = o.y - y, r2 = dx * dx + dy * dy;
      if (r2 >= reach2 || r2 == 0) return;
      float inverse = rsqrtf(r2), q = r2 * inverse * per_radius;
      float f = q < 0.3f ? q * (1 / 0.3f) - 1 : matrix_row[in_type[j]] * (1 - fabsf(1.3f - 2 * q) * (1 / 0.7f));
      n += 1, fx += dx * inverse * f, fy += dy * inverse * f;
    });
    out[i] = move(w, me, 10 * w.radius * fx, 10 * w.radius * fy, 0, 0.75f);
    out_type[i] = in_type[i];
  } else {
    int cx = axis_cell(w, me.x), cy = axis_cell(w, me.y), cz = axis_cell(w, me.z), s = w.side;
    for (int z = max(cz - 1, 0); z <= min(cz + 1, s - 1); z++)
      for (int y = max(cy - 1, 0); y <= min(cy + 1, s - 1); y++) {
        int base = (z * s + y) * s;
        for (int j = start[base + max(cx - 1, 0)], end = start[base + min(cx + 2, s)]; j < end; j++) {
          float4 o = in[j];
          float dx = o.x - me.x, dy = o.y - me.y, dz = o.z - me.z, r2 = dx * dx + dy * dy + dz * dz;
          if (r2 >= reach2 || r2 == 0) continue;
          float inverse = rsqrtf(r2), f = 0.05f * sinf(-2 * 3.141f * r2 * inverse * per_radius) * inverse;
          n += 1, fx += dx * f, fy += dy * f, fz += dz * f;
        }
      }
    float mean = 1 / fmaxf(n, 1);
    out[i] = {me.x + fx * mean, me.y + fy * mean, me.z + fz * mean, 0};
  }
  if (COUNT) atomicAdd(neighbours, (unsigned long long)n);
}

template <class T>
T* allocate(size_t count) {
  T* p;
  CHECK(cudaMalloc(&p, count * sizeof(T)));
  return p;
}

template <Rule R>
void run(const char* name, int n, int steps) {
  World w{n};
  w.radius = R == CIRCLES ? 2 : 1.f / 32;
  w.size = R == CIRCLES ? cbrt(double(n)) : w.radius * sqrt(n * M_PI / 57);
  w.side = int(w.size / w.radius);
  w.cells = w.side * w.side * (R == CIRCLES ? w.side : 1);
  if (w.side < 3 || w.cells >= n || steps < 1) {
    fprintf(stderr, "needs at least 1,000 particles and one step\n");
    exit(2);
  }
  Mulberry32 matrix_draws{2}, draws{1};
  for (float& a : w.matrix) a = matrix_draws.next() * 1.8 - 0.9;
  std::vector<float4> initial_state(n);
  std::vector<uint8_t> types(n);
  for (int i = 0; i < n; i++) {
    float x = draws.next() * w.size, y = draws.next() * w.size;
    double third = draws.next();
    if (R == BOIDS) initial_state[i] = {x, y, 0.175f * cosf(TAU * third), 0.175f * sinf(TAU * third)};
    if (R == LIFE) initial_state[i] = {x, y, 0, 0}, types[i] = uint8_t(third * TYPES);
    if (R == CIRCLES) initial_state[i] = {x, y, float(third * w.size), 0};
  }

  auto *state = allocate<float4>(n), *sorted = allocate<float4>(n);
  auto *type = allocate<uint8_t>(n), *sorted_type = allocate<uint8_t>(n);
  auto *key = allocate<uint32_t>(n), *index = allocate<uint32_t>(n);
  auto *sorted_key = allocate<uint32_t>(n), *sorted_index = allocate<uint32_t>(n);
  auto* start = allocate<int>(w.cells + 1);
  auto* total = allocate<unsigned long long>(1);
  const int bits = 32 - __builtin_clz(w.cells - 1), blocks = (n + BLOCK - 1) / BLOCK;
  size_t scratch_bytes = 0;
  CHECK(cub::DeviceRadixSort::SortPairs(nullptr, scratch_bytes, key, sorted_key, index, sorted_index, n, 0, 32));
  auto* scratch = allocate<char>(scratch_bytes);

  auto reset = [&] {
    CHECK(cudaMemcpy(state, initial_state.data(), n * sizeof(float4), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(type, types.data(), n, cudaMemcpyHostToDevice));
  };
  auto sort = [&](int key_bits) {
    CHECK(cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, key, sorted_key, index, sorted_index, n, 0, key_bits));
  };
  auto grid = [&] {
    hash<R><<<blocks, BLOCK>>>(w, state, key, index);
    sort(bits);
    ranges<R><<<blocks, BLOCK>>>(w, sorted_key, sorted_index, state, type, sorted, sorted_type, start);
  };
  auto step = [&] {
    grid();
    force<R, false><<<blocks, BLOCK>>>(w, sorted, sorted_type, start, state, type, total);
  };
  auto step_and_count = [&] {
    unsigned long long count;
    CHECK(cudaMemset(total, 0, sizeof count));
    grid();
    force<R, true><<<blocks, BLOCK>>>(w, sorted, sorted_type, start, state, type, total);
    CHECK(cudaMemcpy(&count, total, sizeof count, cudaMemcpyDeviceToHost));
    return double(count) / n;
  };
  auto mean_ms = [](int repeats, auto work) {
    cudaEvent_t begin, end;
    CHECK(cudaEventCreate(&begin));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(begin));
    for (int i = 0; i < repeats; i++) work();
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaGetLastError());
    float ms;
    CHECK(cudaEventElapsedTime(&ms, begin, end));
    return ms / repeats;
  };

  reset();
  double first = step_and_count();
  mean_ms(50, step);  // warm-up
  reset();
  float step_ms = mean_ms(steps, step);
  double last = step_and_count();
  float grid_ms = mean_ms(50, grid);
  std::vector<uint32_t> random_keys(n);
  for (auto& k : random_keys) k = draws.bits();
  CHECK(cudaMemcpy(key, random_keys.data(), n * 4ull, cudaMemcpyHostToDevice));
  float sort_ms = mean_ms(50, [&] { sort(32); });
  printf("{\"workload\":\"%s\",\"particles\":%d,\"steps\":%d,\"ms_per_step\":%.4f,\"grid_ms\":%.4f,"
         "\"sort32_ms\":%.4f,\"neighbours_first\":%.3f,\"neighbours_last\":%.3f}\n",
         name, n, steps, step_ms, grid_ms, sort_ms, first, last);
}

int main(int argc, char** argv) {
  std::string name = argc == 4 ? argv[1] : "";
  auto chosen = name == "boids" ? run<BOIDS> : name == "life" ? run<LIFE> : name == "circles" ? run<CIRCLES> : nullptr;
  if (!chosen) {
    fprintf(stderr, "usage: step boids|life|circles PARTICLES STEPS\n");
    return 2;
  }
  chosen(argv[1], atoi(argv[2]), atoi(argv[3]));
}
