// From callers' vectors to the space in which the engine compares items.
#pragma once

#include <span>
#include <vector>

#include "io/archive.h"

namespace pyrec {

// Row-major floats that the caller owns. A catalogue of ids alone has rows of no columns.
struct Matrix {
  const float* data;
  size_t rows, columns;
  const float* operator[](size_t row) const { return data + row * columns; }
};

// Throws unless every row is finite and has a direction.
void check_directions(Matrix vectors);

// Scales to length 1, or leaves zeros as they are.
void normalise(std::span<float> vector);
// Writes a unit vector as the kernels take a query.
void write_query(std::span<const float> unit, int16_t* query);

// These take multiples of 16 values.
float dot(std::span<const float> a, std::span<const float> b);
// Takes off this share of the vector's part along a unit direction.
void shrink_along(std::span<const float> direction, float share, std::span<float> vector);
// product = matrix * vector, for a square matrix.
void multiply(std::span<const float> matrix, std::span<const float> vector, std::span<float> product);

// Normalises, centres and rotates. Centring removes what all items share. The fixed rotation spreads every vector
// evenly over the dimensions, so that its signs alone estimate a dot product well, even for sparse vectors.
class Projection {
 public:
  Projection() = default;
  explicit Projection(Matrix vectors);
  // From the sum of n unit vectors.
  Projection(std::span<const double> sum, size_t n);
  // The dimension may be read meanwhile.
  void move_centre(const Projection& other);

  size_t dimension() const { return centre_.size(); }
  size_t width() const;
  const std::vector<float>& centre() const { return centre_; }

  // Writes a unit vector of `width` values.
  void apply(const float* vector, std::span<float> projected) const;
  // Turns a query of `width` values into one for the callers' vectors.
  std::vector<float> restore(std::vector<float> query) const;

  // A caller's unit vector is the centre plus its projection, rotated back, times this. It follows from the
  // projection's cosine to `centre_query`, so the callers' own cosines can be had without storing anything.
  float radius(float to_centre) const;
  const int16_t* centre_query() const { return centre_query_.data(); }

  void transfer(Archive& archive);

 private:
  void project_centre();

  std::vector<float> centre_;
  std::vector<int16_t> centre_query_;
  float centre_length_ = 0;
};

}  // namespace pyrec
