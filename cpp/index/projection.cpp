#include "index/projection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "simd/kernels.h"

namespace pyrec {
namespace {

constexpr size_t kAxisRounds = 3;

// Saved models hold rotated codes: these signs must never change.
const auto kSigns = [] {
  std::array<float, kAxisRounds * kMaxDimension> signs;
  for (size_t i = 0; i < signs.size(); ++i) signs[i] = (mix(i) & 1 ? 1 : -1) / std::sqrt(float{kBlock});
  return signs;
}();

void flip(std::span<float> vector, size_t round) {
  for (size_t i = 0; i < vector.size(); ++i) vector[i] *= kSigns[round * kMaxDimension + i];
}

// A Walsh-Hadamard transform of each block, but for the scale, which `flip` applies.
void butterflies(std::span<float> vector) {
  float spare[kBlock];
  for (size_t at = 0; at < vector.size(); at += kBlock) {
    float *from = &vector[at], *to = spare;
    for (size_t stage = 1; stage < kBlock; stage *= 2, std::swap(from, to)) {
      for (size_t i = 0; i < kBlock / 2; ++i) {
        to[i] = from[2 * i] + from[2 * i + 1];
        to[i + kBlock / 2] = from[2 * i] - from[2 * i + 1];
      }
    }
    std::copy_n(spare, kBlock, &vector[at]);  // seven stages end in the spare
  }
}

// Reads the vector as a matrix with this many rows and transposes it, which mixes the blocks.
void transpose(std::span<float> vector, size_t rows) {
  float before[kMaxDimension];
  std::ranges::copy(vector, before);
  const size_t columns = vector.size() / rows;
  for (size_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < columns; ++column) vector[column * rows + row] = before[row * columns + column];
}

void rotate(std::span<float> vector) {
  for (size_t round = 0; round < kAxisRounds; ++round) {
    flip(vector, round);
    butterflies(vector);
    transpose(vector, vector.size() / kBlock);
  }
}

// In double, so that neither huge nor tiny floats lose their direction.
double squared_length(const float* vector, size_t n) {
  double lanes[4] = {};
  size_t i = 0;
  for (; i + 4 <= n; i += 4)
    for (size_t lane = 0; lane < 4; ++lane) lanes[lane] += double{vector[i + lane]} * vector[i + lane];
  for (; i < n; ++i) lanes[0] += double{vector[i]} * vector[i];
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

std::vector<double> sum_of_directions(Matrix vectors) {
  std::vector<double> sum(vectors.columns);
  for (size_t row = 0; row < vectors.rows; ++row) {
    const double scale = 1 / std::sqrt(squared_length(vectors[row], sum.size()));
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += vectors[row][i] * scale;
  }
  return sum;
}

}  // namespace

void check_directions(Matrix vectors) {
  for (size_t row = 0; vectors.columns && row < vectors.rows; ++row) {
    const double square = squared_length(vectors[row], vectors.columns);
    const char* fault = std::isnan(square) ? "has NaN" : std::isinf(square) ? "has infinity" : "has only zeros";
    if (!std::isnormal(square)) throw BadInput("row " + std::to_string(row) + " of the vectors " + fault);
  }
}

void normalise(std::span<float> vector) {
  const double square = squared_length(vector.data(), vector.size());
  const double scale = square > 0 ? 1 / std::sqrt(square) : 0;
  for (float& value : vector) value = static_cast<float>(value * scale);
}

void write_query(std::span<const float> unit, int16_t* query) {
  std::ranges::transform(unit, query, [](float value) { return static_cast<int16_t>(value * (kUnit - 1)); });
}

float dot(std::span<const float> a, std::span<const float> b) {
  float lanes[16] = {}, total = 0;
  for (size_t at = 0; at < a.size(); at += 16)
    for (size_t i = 0; i < 16; ++i) lanes[i] += a[at + i] * b[at + i];
  for (const float lane : lanes) total += lane;
  return total;
}

void shrink_along(std::span<const float> direction, float share, std::span<float> vector) {
  const float along = share * dot(direction, vector);
  for (size_t i = 0; i < vector.size(); ++i) vector[i] -= along * direction[i];
}

void multiply(std::span<const float> matrix, std::span<const float> vector, std::span<float> product) {
  for (size_t row = 0; row < vector.size(); ++row) product[row] = dot(vector, matrix.subspan(row * vector.size()));
}

Projection::Projection(Matrix vectors) : Projection(sum_of_directions(vectors), vectors.rows) {}

Projection::Projection(std::span<const double> sum, size_t n) : centre_(sum.size()) {
  // A few items say little about the centre, and no item may land on it.
  const double count = 1.001 * static_cast<double>(n) + 32;
  for (size_t i = 0; i < dimension(); ++i) centre_[i] = static_cast<float>(sum[i] / count);
  project_centre();
}

void Projection::move_centre(const Projection& other) {
  std::ranges::copy(other.centre_, centre_.begin());
  centre_query_ = other.centre_query_;
  centre_length_ = other.centre_length_;
}

void Projection::project_centre() {
  centre_length_ = static_cast<float>(std::sqrt(squared_length(centre_.data(), dimension())));
  std::vector<float> rotated = centre_;
  rotated.resize(width());
  rotate(rotated);
  normalise(rotated);
  centre_query_.resize(rotated.size());
  write_query(rotated, centre_query_.data());
}

float Projection::radius(float to_centre) const {
  const float along = to_centre * centre_length_;
  return std::sqrt(std::max(along * along + 1 - centre_length_ * centre_length_, 0.0f)) - along;
}

size_t Projection::width() const { return std::max((dimension() + kBlock - 1) / kBlock * kBlock, kBlock); }

void Projection::apply(const float* vector, std::span<float> projected) const {
  std::fill(std::copy_n(vector, dimension(), projected.begin()), projected.end(), 0);
  normalise(projected);
  for (size_t i = 0; i < dimension(); ++i) projected[i] -= centre_[i];
  rotate(projected);
  normalise(projected);
}

std::vector<float> Projection::restore(std::vector<float> query) const {
  for (size_t round = kAxisRounds; round--;) {
    transpose(query, kBlock);
    butterflies(query);
    flip(query, round);
  }
  query.resize(dimension());
  normalise(query);
  return query;
}

void Projection::transfer(Archive& archive) {
  archive(centre_);
  archive.require(dimension() <= kMaxDimension && std::ranges::all_of(centre_, moderate), "the centre is wrong");
  if (archive.reading()) project_centre();
}

}  // namespace pyrec
