# Writes OUTPUT, the source that holds the files at PATHS under NAMES, and the program's VERSION.
set(entries "")
foreach(name path IN ZIP_LISTS NAMES PATHS)
  file(READ "${path}" hex HEX)
  file(SIZE "${path}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"create-service/base/embedded.hpp\"

namespace edgelink {

static constexpr EmbeddedFile kFiles[] = {
${entries}};

std::span<const EmbeddedFile> embedded_files() { return kFiles; }
std::string_view program_version() { return \"${VERSION}\"; }

}  // namespace edgelink
")
