#include "Target/Emulator.h"
