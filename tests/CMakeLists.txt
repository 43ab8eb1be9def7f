find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include(GoogleTest)
# Debian adds a definition that the headers work out anyway, and that a precompiled header rejects.
set_target_properties(GTest::gtest GTest::gtest_main GTest::gmock PROPERTIES
                      INTERFACE_COMPILE_OPTIONS "" INTERFACE_COMPILE_DEFINITIONS "")

# mold links a test program in a fifth of the time. What ships keeps the system's linker.
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_library(edgelink_harness STATIC)
edgelink_add_folders(edgelink_harness harness)
target_compile_options(edgelink_harness PRIVATE -O0)
target_link_libraries(edgelink_harness PUBLIC edgelink_common edgelink_process GTest::gmock
                      PkgConfig::libcurl PkgConfig::libpq PkgConfig::hiredis PkgConfig::cmocka
                      OpenSSL::SSL Threads::Threads ${CMAKE_DL_LIBS})

# The paths have a file of their own, so that checkouts can share a compiler cache for the rest.
file(CONFIGURE OUTPUT paths.c CONTENT [[
const char* const edgelink_source_directory = "@PROJECT_SOURCE_DIR@";
const char* const edgelink_build_directory = "@PROJECT_BINARY_DIR@";
]])
target_sources(edgelink_harness PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/paths.c")

add_library(edgelink_test_json STATIC precompiled.cpp)
target_compile_options(edgelink_test_json PRIVATE -O0)

# What test programs of one kind link, and the headers that are precompiled for them all. Test code
# is not optimised, which would take longer than running it.
function(edgelink_add_test_kind kind)
  add_custom_target(${kind}_tests)
  add_library(${kind}_support OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
  target_compile_options(${kind}_support PUBLIC -O0)
  target_link_libraries(${kind}_support PUBLIC ${ARGN} edgelink_harness edgelink_test_json
                        GTest::gtest_main)
  if(EDGELINK_UNITY)
    # As the programs are, or they could not use its header.
    target_compile_options(${kind}_support PRIVATE -fPIE)
    set_target_properties(${kind}_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_precompile_headers(${kind}_support PRIVATE
                              "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.hpp>")
  endif()
endfunction()

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
edgelink_add_test_kind(unit edgelink_edge edgelink_commands rapidcheck)
edgelink_add_test_kind(system)

# Each folder under unit/ and system/ is one test program, named after its path.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     unit/* system/*)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources "${folder}/*.cpp" "${folder}/*.c")
  if(NOT sources)
    continue()
  endif()
  string(MAKE_C_IDENTIFIER "${folder}" name)
  cmake_path(GET folder PARENT_PATH kind)
  add_executable(${name})
  edgelink_add_folders(${name} ${folder})
  set(support ${kind}_support)
  # These test the module's code alone, and so need not wait for the program's to be built.
  if(name MATCHES "^unit_(cache|common|lookup)$")
    set(support system_support)
    target_link_libraries(${name} PRIVATE edgelink_edge rapidcheck)
  endif()
  target_link_libraries(${name} PRIVATE ${support})
  list(FILTER sources INCLUDE REGEX "\\.c$")
  foreach(source IN LISTS sources)
    set_source_files_properties("${source}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_FLAGS
                                "-D_GNU_SOURCE -include tests/harness/cmocka_bridge.h")
  endforeach()
  if(EDGELINK_UNITY)
    target_precompile_headers(${name} REUSE_FROM ${support})
  endif()
  if(kind STREQUAL "system")
    add_dependencies(${name} edgelink ngx_http_edgelink_module)
  endif()
  add_dependencies(${kind}_tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${name} TIMEOUT 300)
endforeach()

target_link_libraries(system_clicks PRIVATE rdkafka)  # for its mock cluster
add_dependencies(system_up reference_files)  # it runs `cmake --install`

add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests unit_tests ngx_http_edgelink_module)

# Each fuzz/NAME.cpp is a libFuzzer target, fuzz_NAME, with any seeds in fuzz/NAME/.
if(EDGELINK_FUZZ)
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM stem)
    add_executable(fuzz_${stem} "${source}")
    target_link_libraries(fuzz_${stem} PRIVATE edgelink_edge edgelink_commands -fsanitize=fuzzer)
    add_dependencies(sanitized_tests fuzz_${stem})
    # New inputs go to the first folder named, which keeps them out of the checkout.
    set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus/${stem}")
    file(MAKE_DIRECTORY "${corpus}")
    file(GLOB seeds LIST_DIRECTORIES true "fuzz/${stem}")
    add_test(NAME fuzz_${stem} COMMAND fuzz_${stem} -seed=1 -max_total_time=5 "${corpus}" ${seeds})
    set_tests_properties(fuzz_${stem} PROPERTIES LABELS fuzz)
  endforeach()
endif()

# These bring their own targets.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
