# The `edgelink` program. Everything but main() is a library, which the unit tests link too.

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS iostreams url)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(LIBCSV csv REQUIRED)
find_library(LIBCCTZ cctz REQUIRED)
pkg_check_modules(service_libraries REQUIRED IMPORTED_TARGET
                  fmt icu-i18n icu-uc libcurl spdlog tomlplusplus)

add_library(edgelink_service STATIC)
edgelink_add_folders(edgelink_service
                     abuse api base clicks console keys links purge store)
foreach(folder cli commands doctor export import reference tune up)
  edgelink_add_folders(edgelink_service "${PROJECT_SOURCE_DIR}/tools/${folder}")
endforeach()
target_link_libraries(edgelink_service PUBLIC
                      edgelink_cache edgelink_process Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json
                      OpenSSL::SSL OpenSSL::Crypto PkgConfig::hiredis PkgConfig::libpq
                      PkgConfig::service_libraries "${LIBCSV}" "${LIBCCTZ}" Boost::iostreams Boost::url)

# Compiles a file into the program, where embedded_file(name) finds it. A folder that needs more
# than the files globbed below calls this from its own embed.cmake.
function(edgelink_embed name path)
  set_property(TARGET edgelink_service APPEND PROPERTY EMBEDDED_NAMES "${name}")
  set_property(TARGET edgelink_service APPEND PROPERTY EMBEDDED_PATHS "${path}")
endfunction()

file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     *.conf *.css *.html *.js *.json *.svg *.txt ../tools/*.conf ../tools/*.html
     "${PROJECT_SOURCE_DIR}/config/migrations/*.sql")
list(FILTER assets EXCLUDE REGEX "CMakeLists.txt$")
foreach(asset IN LISTS assets)
  edgelink_embed("${asset}" "${PROJECT_SOURCE_DIR}/${asset}")
endforeach()
file(GLOB embed_lists CONFIGURE_DEPENDS */embed.cmake)
foreach(embed_list IN LISTS embed_lists)
  include("${embed_list}")
endforeach()

get_target_property(names edgelink_service EMBEDDED_NAMES)
get_target_property(paths edgelink_service EMBEDDED_PATHS)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
add_custom_command(OUTPUT "${embedded}"
                   COMMAND "${CMAKE_COMMAND}" "-DNAMES=${names}" "-DPATHS=${paths}"
                           "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${embedded}"
                           -P "${CMAKE_CURRENT_SOURCE_DIR}/base/write_embedded.cmake"
                   DEPENDS ${paths} base/write_embedded.cmake
                   VERBATIM)
target_sources(edgelink_service PRIVATE "${embedded}")

add_executable(edgelink ../tools/main.cpp)
target_link_libraries(edgelink PRIVATE edgelink_service)
