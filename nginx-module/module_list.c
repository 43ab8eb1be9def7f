/* What NGINX's own build would generate for a dynamic module. */
#include <ngx_config.h>
#include <ngx_core.h>

extern ngx_module_t ngx_http_edgelink_module;

ngx_module_t* ngx_modules[] = {&ngx_http_edgelink_module, NULL};
char* ngx_module_names[] = {"ngx_http_edgelink_module", NULL};
char* ngx_module_order[] = {NULL};
