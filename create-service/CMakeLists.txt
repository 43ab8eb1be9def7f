# The service, a library for each folder. Each links only those that it may include.

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS iostreams url)
find_package(LibXml2 REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(LIBCCTZ cctz REQUIRED)
pkg_check_modules(base_libraries REQUIRED IMPORTED_TARGET
                  fmt icu-i18n icu-uc libcurl spdlog tomlplusplus)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)

edgelink_add_layer(base edgelink_common Boost::iostreams Boost::url nlohmann_json::nlohmann_json
                   OpenSSL::Crypto PkgConfig::base_libraries "${LIBCCTZ}")
edgelink_add_layer(postgres edgelink_base PkgConfig::libpq)
edgelink_add_layer(redis edgelink_base OpenSSL::SSL PkgConfig::hiredis)
edgelink_add_layer(keys edgelink_postgres)
edgelink_add_layer(links edgelink_keys edgelink_redis)
edgelink_add_layer(abuse edgelink_links)
edgelink_add_layer(clicks edgelink_links PkgConfig::rdkafka)
edgelink_add_layer(cdn edgelink_links LibXml2::LibXml2)
edgelink_add_layer(takedown edgelink_cdn)
edgelink_add_layer(api edgelink_abuse edgelink_clicks edgelink_takedown)
edgelink_add_layer(console edgelink_api)

# Compiles a file into the program, where embedded_file(name) finds it. A folder that needs more
# than the files globbed below calls this from its own embed.cmake.
function(edgelink_embed name path)
  set_property(TARGET edgelink_base APPEND PROPERTY EMBEDDED_NAMES "${name}")
  set_property(TARGET edgelink_base APPEND PROPERTY EMBEDDED_PATHS "${path}")
endfunction()

file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     *.conf *.css *.html *.js *.json *.svg *.txt ../tools/*.conf ../tools/*.html
     "${PROJECT_SOURCE_DIR}/config/*.sql")
list(FILTER assets EXCLUDE REGEX "CMakeLists.txt$")
foreach(asset IN LISTS assets)
  edgelink_embed("${asset}" "${PROJECT_SOURCE_DIR}/${asset}")
endforeach()
file(GLOB embed_lists CONFIGURE_DEPENDS */embed.cmake)
foreach(embed_list IN LISTS embed_lists)
  include("${embed_list}")
endforeach()

get_target_property(names edgelink_base EMBEDDED_NAMES)
get_target_property(paths edgelink_base EMBEDDED_PATHS)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
add_custom_command(OUTPUT "${embedded}"
                   COMMAND "${CMAKE_COMMAND}" "-DNAMES=${names}" "-DPATHS=${paths}"
                           "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${embedded}"
                           -P "${CMAKE_CURRENT_SOURCE_DIR}/base/write_embedded.cmake"
                   DEPENDS ${paths} base/write_embedded.cmake
                   VERBATIM)
target_sources(edgelink_base PRIVATE "${embedded}")
