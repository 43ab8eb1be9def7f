// The built module, as NGINX's loader sees it.

#include <cmocka.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  char* bytes;
  size_t size;
} mapped_file;

static mapped_file map_file(const char* path) {
  const int descriptor = open(path, O_RDONLY);
  assert_true(descriptor >= 0);
  mapped_file file = {.size = (size_t)lseek(descriptor, 0, SEEK_END)};
  file.bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  assert_true(file.bytes != MAP_FAILED);
  assert_memory_equal(file.bytes, ELFMAG, SELFMAG);
  return file;
}

static int map_module(void** state) {
  static mapped_file module;
  module = map_file(edgelink_module_path());
  *state = &module;
  return 0;
}

static int unmap_module(void** state) {
  const mapped_file* module = *state;
  return munmap(module->bytes, module->size);
}

typedef struct {
  const void* entries;
  size_t count;
  const char* names;
} table;

static table table_of(const mapped_file* file, ElfW(Word) type) {
  const ElfW(Ehdr)* header = (const void*)file->bytes;
  const ElfW(Shdr)* sections = (const void*)(file->bytes + header->e_shoff);
  for (const ElfW(Shdr)* section = sections; section < sections + header->e_shnum; ++section) {
    if (section->sh_type != type) continue;
    return (table){file->bytes + section->sh_offset, section->sh_size / section->sh_entsize,
                   file->bytes + sections[section->sh_link].sh_offset};
  }
  fail_msg("no section of type %u", type);
  return (table){0};
}

static int starts_with_any(const char* name, const char* const* prefixes) {
  while (*prefixes != NULL && strncmp(name, *prefixes, strlen(*prefixes)) != 0) {
    ++prefixes;
  }
  return *prefixes != NULL;
}

// NGINX loads modules with RTLD_GLOBAL, so any other symbol could replace another module's.
static void exports_only_what_nginx_looks_up(void** state) {
  const table symbols = table_of(*state, SHT_DYNSYM);
  int required = 0;
  for (size_t i = 0; i < symbols.count; ++i) {
    const ElfW(Sym)* symbol = (const ElfW(Sym)*)symbols.entries + i;
    const char* name = symbols.names + symbol->st_name;
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL) continue;
    if (strcmp(name, "ngx_modules") == 0 || strcmp(name, "ngx_module_names") == 0) {
      ++required;
    } else if (strcmp(name, "ngx_module_order") != 0 &&
               strcmp(name, "ngx_http_edgelink_module") != 0) {
      fail_msg("%s is exported", name);
    }
  }
  assert_int_equal(required, 2);
}

static void links_only_its_few_libraries(void** state) {
  static const char* const allowed[] = {"libhiredis.",   "libpq.",     "libssl.",   "libcrypto.",
                                        "libmaxminddb.", "libstdc++.", "libgcc_s.", "libm.",
                                        "libc.",         "ld-linux",   NULL};
  const table dynamic = table_of(*state, SHT_DYNAMIC);
  int libraries = 0;
  for (const ElfW(Dyn)* entry = dynamic.entries; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const char* name = dynamic.names + entry->d_un.d_val;
    if (!starts_with_any(name, allowed)) fail_msg("%s is linked", name);
    ++libraries;
  }
  assert_true(libraries > 0);
}

// NGX_MODULE_SIGNATURE: three sizes, then a digit for each feature that changes a structure.
static const char* signature_in(const mapped_file* file) {
  char sizes[16];
  const int length = snprintf(sizes, sizeof sizes, "%zu,4,8,", sizeof(void*));
  const char* signature = memmem(file->bytes, file->size, sizes, (size_t)length);
  assert_non_null(signature);
  assert_true(strspn(signature + length, "01") >= 30);
  return signature;
}

static void has_the_signature_of_the_installed_nginx(void** state) {
  const mapped_file nginx = map_file(edgelink_nginx_path());
  assert_string_equal(signature_in(*state), signature_in(&nginx));
  munmap(nginx.bytes, nginx.size);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(exports_only_what_nginx_looks_up),
      cmocka_unit_test(links_only_its_few_libraries),
      cmocka_unit_test(has_the_signature_of_the_installed_nginx),
  };
  return cmocka_run_group_tests(tests, map_module, unmap_module);
}
