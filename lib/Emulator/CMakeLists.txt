add_custom_target(kiln-emulator)
