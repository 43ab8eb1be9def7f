# Adds every source under the given folders to a target. With EDGELINK_UNITY the files of one folder
# compile as one unit, so file-local names must be unique within their folder.
function(edgelink_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.c")
    target_sources(${target} PRIVATE ${sources})
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH parent)
      file(RELATIVE_PATH parent "${PROJECT_SOURCE_DIR}" "${parent}")
      string(MAKE_C_IDENTIFIER "${parent}" group)
      if(source MATCHES "\\.cpp$")
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
      endif()
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${EDGELINK_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Makes the library edgelink_FOLDER from one folder. The other arguments are what it links.
function(edgelink_add_layer folder)
  add_library(edgelink_${folder} STATIC)
  edgelink_add_folders(edgelink_${folder} ${folder})
  target_link_libraries(edgelink_${folder} PUBLIC ${ARGN})
  # Every layer that links anything stands on base, and shares its precompiled header.
  if(EDGELINK_UNITY AND folder STREQUAL "base")
    # Some layers get this definition from hiredis, and all must be compiled as the header is.
    target_compile_definitions(edgelink_base PUBLIC _FILE_OFFSET_BITS=64)
    target_precompile_headers(edgelink_base PRIVATE precompiled.hpp)
  elseif(EDGELINK_UNITY AND ARGN)
    target_precompile_headers(edgelink_${folder} REUSE_FROM edgelink_base)
  endif()
endfunction()
