#pragma once

#include "base/text.hpp"

namespace gpuwhy {

/// One word for a POSIX shell, whatever the text holds.
std::string shell_quote(std::string_view text);

/// As `printable`, but a quoted control character is spelt so that bash and zsh read it back: 'a'$'\n''b'.
std::string printable_command(std::string_view command);

/// The words of a command line without their quotes. Nothing is expanded, and a backslash is kept, as Windows needs.
Strings shell_words(std::string_view command);

} // namespace gpuwhy
