add_custom_target(kiln-hip-stand-in)
