sources += files('address.c', 'bucket.c', 'listing.c', 'pieces.c', 'reply.c', 'session.c',
                 'settings.c', 'storage.c')
if object_stores
  sources += files('exchange.c', 'sign.c', 'transport.c', 'xml.c')
else
  sources += files('absent.c')
endif
