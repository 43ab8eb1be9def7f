find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include(GoogleTest)
# Debian adds a definition that the headers work out anyway, and that a precompiled header rejects.
set_target_properties(GTest::gtest GTest::gtest_main GTest::gmock PROPERTIES
                      INTERFACE_COMPILE_OPTIONS "" INTERFACE_COMPILE_DEFINITIONS "")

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

# Each folder under unit/ and system/ is one test program, named after its path.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     unit/* system/*)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources "${folder}/*.cpp")
  if(NOT sources)
    continue()
  endif()
  string(MAKE_C_IDENTIFIER "${folder}" name)
  add_executable(${name})
  edgelink_add_folders(${name} ${folder})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE edgelink_harness GTest::gtest_main)
  if(folder MATCHES "^unit/")
    target_link_libraries(${name} PRIVATE edgelink_edge $<TARGET_NAME_IF_EXISTS:edgelink_service>
                          rapidcheck)
  else()
    foreach(product edgelink ngx_http_edgelink_module)
      if(TARGET ${product})
        add_dependencies(${name} ${product})
      endif()
    endforeach()
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${name} TIMEOUT 300)
endforeach()

# These bring their own targets.
foreach(folder bench fuzz)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
