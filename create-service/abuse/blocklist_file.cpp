#include "create-service/abuse/blocklist_file.hpp"

#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/transcoder.hpp"

namespace edgelink {

SkippedLines read_blocklist_file(const std::string& path,
                                 const BlocklistLineReader::OnEntry& on_entry) {
  std::uint64_t entries = 0;
  BlocklistLineReader reader([&](BlocklistEntry entry) {
    if (++entries > kMaxBlocklistEntries) {
      throw InputError("the file has more than 20,000,000 entries");
    }
    on_entry(entry);
  });
  InputStream input(path);
  Transcoder text(input, {});
  LineReader lines(text);
  SkippedLines skipped;
  while (const auto line = lines.next()) {
    const char* fault = line->too_long ? "is longer than 64 KiB" : reader.read(line->text);
    if (fault != nullptr && skipped.count++ == 0) {
      skipped.first = "line " + std::to_string(line->number) + " " + fault;
    }
  }
  // Such as an error page that a download saved in the list's place.
  if (skipped.count > entries) {
    throw InputError("the file is not a blocklist: most lines are unusable (" + skipped.first +
                     ")");
  }
  return skipped;
}

}  // namespace edgelink
