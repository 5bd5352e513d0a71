/* HDF5 lets no one replace its gzip filter, which calls zlib's compress2. A program's own symbols
 * come before those of its libraries, so this gives the filter libdeflate, at several times the
 * speed. The library leaves the choice to the programs that use it. */
#include <dlfcn.h>
#include <libdeflate.h>
#include <string.h>

enum { ZLIB_OK = 0, ZLIB_BUFFER_ERROR = -5 };

typedef int zlib_compress(unsigned char *to, unsigned long *to_bytes, const unsigned char *from,
                          unsigned long from_bytes, int level);

__attribute__((visibility("default"))) zlib_compress compress2;

int compress2(unsigned char *to, unsigned long *to_bytes, const unsigned char *from,
              unsigned long from_bytes, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    const size_t made =
        compressor ? libdeflate_zlib_compress(compressor, from, from_bytes, to, *to_bytes) : 0;
    libdeflate_free_compressor(compressor);
    if (made) {
        *to_bytes = made;
        return ZLIB_OK;
    }
    /* The caller's room is sized for zlib, which can need a little less for noise. */
    const void *symbol = dlsym(RTLD_NEXT, "compress2");
    zlib_compress *original;
    memcpy(&original, &symbol, sizeof original);
    return original ? original(to, to_bytes, from, from_bytes, level) : ZLIB_BUFFER_ERROR;
}
