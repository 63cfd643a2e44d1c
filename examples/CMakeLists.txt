hone_program(hone_demo
  USES fmt::fmt hone::hone ZLIB::ZLIB
  SOURCES
)
