hone_program(hone_demo
  USES fmt::fmt hone::hone ZLIB::ZLIB
  SOURCES
    new_camera/fashion_mnist.cc
    new_camera/main.cc
    new_camera/peak_memory.cc
)
