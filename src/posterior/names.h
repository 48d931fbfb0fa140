#include "models/layout.h"
