# scripts/lint builds this, and has clang-tidy load it.
add_library(skip_system_headers MODULE EXCLUDE_FROM_ALL skip_system_headers.cpp)
target_include_directories(skip_system_headers SYSTEM PRIVATE /usr/lib/llvm-19/include)
target_compile_options(skip_system_headers PRIVATE -O0)
