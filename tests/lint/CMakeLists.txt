# scripts/lint builds this, and has clang-tidy load it.
add_library(tidy_plugins MODULE EXCLUDE_FROM_ALL nested_braces.cpp skip_system_headers.cpp)
target_include_directories(tidy_plugins SYSTEM PRIVATE /usr/lib/llvm-19/include)
target_compile_options(tidy_plugins PRIVATE -O0)
