#include "nginx-module/state/state_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "common/hash.hpp"

namespace edgelink {
namespace {

struct FrameHead {
  FrameKind kind;
  std::uint32_t bytes;
  std::uint64_t checksum;
};

template <typename Result>
Result checked(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

std::int64_t checksum_of(const StateHeader& header) {
  return static_cast<std::int64_t>(
      hash_bytes(bytes_of(header).substr(0, offsetof(StateHeader, checksum)), 0));
}

// A frame is right only in its own file, and at its own place there.
std::uint64_t checksum_of(const StateHeader& header, std::uint64_t offset, FrameKind kind,
                          std::string_view payload) {
  return hash_bytes(payload, header.file_id + offset + static_cast<std::uint32_t>(kind));
}

}  // namespace

// The workers own the folder, and could put a pipe there. O_NONBLOCK keeps the master from hanging.
DiskFile::DiskFile(const std::string& path, int flags)
    : descriptor_(
          checked(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0600), "cannot open it")) {}

DiskFile::~DiskFile() {
  close(descriptor_);
}

void DiskFile::read(std::uint64_t offset, void* into, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(into) + done, bytes - done,
                              static_cast<off_t>(offset + done));
    if (checked(got, "cannot read it") == 0) throw std::runtime_error("it is cut short");
    done += got;
  }
}

void DiskFile::write(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    done += checked(
        pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)),
        "cannot write it");
  }
}

void DiskFile::sync() const {
  checked(fsync(descriptor_), "cannot write it");
}

bool DiskFile::try_lock() const {
  const int result = flock(descriptor_, LOCK_EX | LOCK_NB);
  return (result == 0 || errno != EWOULDBLOCK) && checked(result, "cannot lock it") == 0;
}

struct stat DiskFile::status() const {
  struct stat status{};
  checked(fstat(descriptor_, &status), "cannot read it");
  return status;
}

void StateFile::read_header() {
  read(0, &header, sizeof header);
  if (header.format != StateHeader::kFormat) throw std::runtime_error("it has another format");
  if (header.checksum != checksum_of(header)) throw std::runtime_error("it is damaged");
  if (std::cmp_greater(header.bytes, status().st_size)) throw std::runtime_error("it is cut short");
}

FrameKind StateFile::read_frame(std::uint64_t& offset, std::string& payload) const {
  FrameHead head{};
  read(offset, &head, sizeof head);
  const std::uint64_t end = offset + sizeof head + head.bytes;
  if (end > header.bytes) throw std::runtime_error("it is damaged");
  payload.resize(head.bytes);
  read(offset + sizeof head, payload.data(), payload.size());
  if (head.checksum != checksum_of(header, offset, head.kind, payload)) {
    throw std::runtime_error("it is damaged");
  }
  offset = end;
  return head.kind;
}

void StateFile::append(FrameKind kind, std::string_view payload) {
  const FrameHead head{kind, static_cast<std::uint32_t>(payload.size()),
                       checksum_of(header, header.bytes, kind, payload)};
  write(header.bytes, bytes_of(head));
  write(header.bytes + sizeof head, payload);
  header.bytes += sizeof head + payload.size();
}

void StateFile::write_header() {
  header.checksum = checksum_of(header);
  write(0, bytes_of(header));
}

}  // namespace edgelink
