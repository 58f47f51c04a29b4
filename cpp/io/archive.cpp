#include "io/archive.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <istream>
#include <ostream>

namespace pyrec {
namespace {

constexpr std::array<char, 8> kMagic{'\x89', 'P', 'Y', 'R', 'E', 'C', '\r', '\n'};
constexpr size_t kHeaderBytes = kMagic.size() + sizeof kFormatVersion;

// Row i advances the CRC of a byte past i more bytes.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 16> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

uint32_t checksum(uint32_t so_far, const void* data, size_t bytes) {
  const auto* next = static_cast<const uint8_t*>(data);
  uint32_t crc = ~so_far;
  for (; bytes >= 16; bytes -= 16, next += 16) {
    uint32_t sum = 0;
    for (size_t i = 4; i < 16; ++i) sum ^= kCrcTables[15 - i][next[i]];
    for (size_t i = 0; i < 4; ++i) sum ^= kCrcTables[15 - i][next[i] ^ (crc >> 8 * i & 255)];
    crc = sum;
  }
  for (; bytes; --bytes) crc = crc >> 8 ^ kCrcTables[0][(crc ^ *next++) & 255];
  return ~crc;
}

Archive::Archive(std::ostream& out) : out_(&out) {
  auto magic = kMagic;
  (*this)(magic, version_);
}

Archive::Archive(std::istream& in) : in_(&in) {
  const std::streamoff size = in.seekg(0, std::ios::end).tellg();
  in.seekg(0);
  std::array<char, 8> magic{};
  uint32_t stored = 0;
  in.read(magic.data(), magic.size());
  if (magic != kMagic) throw BadInput("not a pyrec model file, or a damaged one");
  left_ = static_cast<uint64_t>(std::max<std::streamoff>(size, magic.size())) - magic.size();
  field(version_);
  if (version_ > kFormatVersion)
    throw BadInput("the model file has format version " + std::to_string(version_) + ", newer than version " +
                   std::to_string(kFormatVersion) + " that this pyrec reads: upgrade pyrec (or the file is damaged)");
  require(version_ > 0 && left_ >= sizeof stored, "its header is wrong");

  const uint64_t body = left_ - sizeof stored;
  uint32_t computed = checksum(checksum(0, magic.data(), magic.size()), &version_, sizeof version_);
  std::vector<char> chunk(std::min<uint64_t>(body, 1 << 18));
  while (left_ > sizeof stored) {
    const size_t n = std::min<uint64_t>(chunk.size(), left_ - sizeof stored);
    bytes(chunk.data(), n);
    computed = checksum(computed, chunk.data(), n);
  }
  field(stored);
  require(computed == stored, "its checksum does not match");
  in.seekg(kHeaderBytes);
  left_ = body;
}

void Archive::finish() {
  if (reading()) return require(left_ == 0, "it has bytes to spare");
  uint32_t sum = checksum_;
  field(sum);
  out_->flush();
}

void Archive::stream_bytes(void* data, size_t n) {
  if (reading()) {
    require(n <= left_ && in_->read(static_cast<char*>(data), static_cast<std::streamsize>(n)), "it ends too soon");
    left_ -= n;
  } else {
    checksum_ = checksum(checksum_, data, n);
    out_->write(static_cast<const char*>(data), static_cast<std::streamsize>(n));
  }
}

void Archive::damaged(const std::string& what) { throw BadInput("the model file is damaged: " + what); }

}  // namespace pyrec
