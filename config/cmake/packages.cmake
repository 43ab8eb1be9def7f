# The two Debian packages. The module's is made only against nginx-dev, which names the ABI.

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "edgelink <edgelink@localhost>" CACHE STRING "The packages' Maintainer")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_STRIP_FILES ON)
set(debian "${PROJECT_SOURCE_DIR}/config/debian")

set(CPACK_COMPONENTS_ALL program debian_program)
set(CPACK_COMPONENT_PROGRAM_GROUP service)
set(CPACK_COMPONENT_DEBIAN_PROGRAM_GROUP service)
set(CPACK_DEBIAN_SERVICE_PACKAGE_NAME edgelink)
set(CPACK_DEBIAN_SERVICE_PACKAGE_SECTION web)
# Browsers name some time zones the old way, such as Asia/Calcutta. After Debian 12 those names are
# in a package of their own.
set(CPACK_DEBIAN_SERVICE_PACKAGE_DEPENDS
    "ca-certificates, init-system-helpers, passwd, tzdata, tzdata-legacy | tzdata-bookworm")
set(CPACK_DEBIAN_SERVICE_PACKAGE_RECOMMENDS
    "curl, libnginx-mod-http-edgelink, postgresql, redis-server")
set(CPACK_DEBIAN_SERVICE_DESCRIPTION
    "The edgelink program: the API that creates links, the console and the
commands. \"edgelink up\" also needs the recommended packages.")
file(GLOB CPACK_DEBIAN_SERVICE_PACKAGE_CONTROL_EXTRA "${debian}/edgelink/*")

set(abi_file "${NGINX_SOURCE_DIR}/debian/libnginx-mod.abisubstvars")
if(EXISTS "${abi_file}")
  file(STRINGS "${abi_file}" abi REGEX "^nginx:abi=")
  string(REPLACE "nginx:abi=" "" abi "${abi}")
  list(APPEND CPACK_COMPONENTS_ALL module debian_module)
  set(CPACK_COMPONENT_MODULE_GROUP edge)
  set(CPACK_COMPONENT_DEBIAN_MODULE_GROUP edge)
  set(CPACK_DEBIAN_EDGE_PACKAGE_NAME libnginx-mod-http-edgelink)
  set(CPACK_DEBIAN_EDGE_PACKAGE_SECTION httpd)
  set(CPACK_DEBIAN_EDGE_PACKAGE_DEPENDS "${abi}")
  set(CPACK_DEBIAN_EDGE_PACKAGE_RECOMMENDS "libmaxminddb0, nginx")
  set(CPACK_DEBIAN_EDGE_DESCRIPTION
      "The NGINX module, which answers short links from shared memory, Redis or
PostgreSQL.")
  file(GLOB CPACK_DEBIAN_EDGE_PACKAGE_CONTROL_EXTRA "${debian}/module/p*")
endif()

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
