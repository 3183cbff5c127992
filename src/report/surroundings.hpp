#pragma once

#include "report/report.hpp"

namespace gpuwhy {

/// A blank would hide that a variable is set to nothing, which is often the fault.
std::string shown_value(const std::optional<std::string>& value);

/// What whoever answers would ask for besides the overview: the kernel, the settings and the libraries.
std::vector<std::pair<std::string, std::string>> surroundings_of(const Report& report);

} // namespace gpuwhy
