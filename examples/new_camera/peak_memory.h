#pragma once

// The most memory that this process has had resident so far.
double peak_memory_mib();
