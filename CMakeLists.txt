cmake_minimum_required(VERSION 3.25)
project(edgelink VERSION 1.2.0 LANGUAGES C CXX
        DESCRIPTION "URL shortener whose redirects never leave NGINX")

option(EDGELINK_MODULE_ONLY "Leave out the edgelink program and what it depends on" OFF)
option(EDGELINK_TESTS "Build the tests and benchmarks" OFF)
option(EDGELINK_UNITY "Compile each folder as one unit: faster when cold, slower to edit" ON)
option(EDGELINK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(EDGELINK_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${EDGELINK_WERROR}>:-Werror>)
# GCC takes the files that a unity unit includes for headers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
# By default GCC starts collecting its garbage at 128 MB, which even a small unit soon reaches.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>)
if(EDGELINK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set(EDGELINK_FUZZ ON)
    add_compile_options(-fsanitize=fuzzer-no-link)
  endif()
endif()
add_link_options(LINKER:-z,relro,-z,now)
include_directories("${PROJECT_SOURCE_DIR}")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

include(config/cmake/sources.cmake)

add_library(edgelink_common STATIC)
edgelink_add_folders(edgelink_common common)

add_subdirectory(nginx-module)
if(NOT EDGELINK_MODULE_ONLY)
  add_subdirectory(create-service)
  add_subdirectory(tools)
endif()
if(EDGELINK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(config/cmake/install.cmake)
