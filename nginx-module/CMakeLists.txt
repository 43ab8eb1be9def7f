# The parts that include no NGINX header, which tests and `edgelink tune` link too.
add_library(edgelink_cache STATIC)
edgelink_add_folders(edgelink_cache cache)
target_link_libraries(edgelink_cache PUBLIC edgelink_common Threads::Threads)

add_library(edgelink_edge STATIC)
edgelink_add_folders(edgelink_edge lookup clicks state)
target_link_libraries(edgelink_edge PUBLIC edgelink_cache)

set(NGINX_SOURCE_DIR "/usr/share/nginx/src" CACHE PATH
    "The source tree of the NGINX that will load the module, or nginx-dev's headers")
set(NGINX_BUILD_DIR "" CACHE PATH
    "The objs folder of that tree if it is already configured; otherwise a copy is configured")

if(NGINX_BUILD_DIR)
  set(nginx_tree "${NGINX_SOURCE_DIR}")
  set(nginx_objs "${NGINX_BUILD_DIR}")
else()
  # Named after its origin, so that another tree or a package upgrade is configured afresh.
  set(nginx_version_header "${NGINX_SOURCE_DIR}/src/core/nginx.h")
  if(NOT EXISTS "${nginx_version_header}")
    message(FATAL_ERROR "No NGINX headers in ${NGINX_SOURCE_DIR}: install nginx-dev, or set "
                        "NGINX_SOURCE_DIR")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${nginx_version_header}")
  file(TIMESTAMP "${nginx_version_header}" nginx_date)
  string(MD5 nginx_origin "${NGINX_SOURCE_DIR} ${nginx_date}")
  set(nginx_tree "${PROJECT_BINARY_DIR}/nginx-src/${nginx_origin}")
  set(nginx_objs "${nginx_tree}/objs")
  if(NOT EXISTS "${nginx_objs}/Makefile.configured")
    message(STATUS "Configuring NGINX's headers from ${NGINX_SOURCE_DIR}")
    file(COPY "${NGINX_SOURCE_DIR}/auto" "${NGINX_SOURCE_DIR}/src" DESTINATION "${nginx_tree}")
    # A release has the script at its root, and a git checkout under auto/.
    find_file(nginx_configure configure PATHS "${NGINX_SOURCE_DIR}" "${NGINX_SOURCE_DIR}/auto"
              NO_DEFAULT_PATH NO_CACHE REQUIRED)
    execute_process(COMMAND sh "${nginx_configure}" --with-compat --with-http_ssl_module
                            --with-http_v2_module
                    WORKING_DIRECTORY "${nginx_tree}" OUTPUT_FILE configure.log
                    COMMAND_ERROR_IS_FATAL ANY)
    file(TOUCH "${nginx_objs}/Makefile.configured")
  endif()
endif()

add_library(nginx_headers INTERFACE)
foreach(folder core event event/modules event/quic os/unix http http/modules http/v2 http/v3)
  target_include_directories(nginx_headers SYSTEM INTERFACE "${nginx_tree}/src/${folder}")
endforeach()
target_include_directories(nginx_headers SYSTEM INTERFACE "${nginx_objs}")

add_library(ngx_http_edgelink_module MODULE module_list.c)
edgelink_add_folders(ngx_http_edgelink_module backends http)
set_target_properties(ngx_http_edgelink_module PROPERTIES
                      PREFIX "" LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(ngx_http_edgelink_module PRIVATE edgelink_edge nginx_headers
                      PkgConfig::libpq PkgConfig::hiredis OpenSSL::SSL)
# nodelete: a name lookup's thread may still be running when NGINX unloads modules.
target_link_options(ngx_http_edgelink_module PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    "LINKER:--gc-sections,--as-needed,-z,nodelete"
                    "$<$<NOT:$<BOOL:${EDGELINK_SANITIZE}>>:-static-libstdc++;-static-libgcc>")

# A redirect crosses all four targets, so the module is optimised as a whole. The libraries keep
# ordinary code too, which the program and the tests link without that slow step.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(library edgelink_common edgelink_cache edgelink_edge)
    target_compile_options(${library} PRIVATE -flto -ffat-lto-objects -fno-plt)
  endforeach()
  target_link_options(edgelink_common INTERFACE
                      "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fno-lto>")
  target_compile_options(ngx_http_edgelink_module PRIVATE -flto -fno-plt)
  target_link_options(ngx_http_edgelink_module PRIVATE -flto -flto-partition=one)
endif()
