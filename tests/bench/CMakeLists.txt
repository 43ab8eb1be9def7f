# The programs that scripts/bench runs. Each .cpp file here is one, built only when asked for.
find_package(benchmark QUIET)

add_custom_target(edgelink_bench)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(bench_${name} PRIVATE edgelink_edge OpenSSL::SSL
                        $<TARGET_NAME_IF_EXISTS:benchmark::benchmark>)
  file(STRINGS "${source}" uses_service REGEX "#include \"(create-service|tools)/")
  if(uses_service)
    target_link_libraries(bench_${name} PRIVATE edgelink_commands)
  endif()
  add_dependencies(edgelink_bench bench_${name})
endforeach()
