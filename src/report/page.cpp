#include "report/page.hpp"

#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

#include <array>

namespace gpuwhy {
namespace {

constexpr std::size_t margin = 2;

std::size_t columns(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) {
        take_character(text);
    }
    return count;
}

} // namespace

void Page::headline(std::string_view lead, Tone tone, std::string_view text, std::string_view tag) {
    text_ += painted(printable(lead) + ':', tone) + ' ';
    append_wrapped(text, lead.size() + 2, Tone::bold);
    if (!tag.empty()) {
        text_ += "  " + painted('[' + printable(tag) + ']', Tone::dim);
    }
    text_ += '\n';
}

void Page::row(std::string_view label, std::size_t label_width, std::string_view text, Tone tone) {
    const auto shown = printable(label);
    const auto indent = margin + label_width + margin;
    text_.append(margin, ' ').append(painted(shown, Tone::dim));
    if (columns(shown) > label_width) {
        text_.append("\n").append(indent, ' ');
    } else {
        text_.append(label_width - columns(shown) + margin, ' ');
    }
    append_wrapped(text, indent, tone);
    text_ += '\n';
}

void Page::command(std::size_t label_width, std::string_view command) {
    text_.append(margin + label_width + (2 * margin), ' ').append(painted(printable_command(command), Tone::command)) +=
        '\n';
}

void Page::paragraph(std::string_view text) {
    text_.append(margin, ' ');
    append_wrapped(text, margin, Tone::plain);
    text_ += '\n';
}

void Page::gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) {
        text_ += '\n';
    }
}

std::string Page::str() const { return text_.substr(0, text_.size() - (text_.ends_with("\n\n") ? 1 : 0)); }

std::string Page::painted(std::string_view text, Tone tone) const {
    constexpr std::array codes{"", "1", "2", "1;31", "1;33", "1;32", "36"};
    if (!style_.colour || tone == Tone::plain || text.empty()) {
        return std::string{text};
    }
    return std::string{"\x1B["} + codes.at(static_cast<std::size_t>(tone)) + 'm' + std::string{text} + "\x1B[0m";
}

void Page::append_wrapped(std::string_view text, std::size_t indent, Tone tone) {
    constexpr std::size_t narrowest = 30;
    const auto room = std::max(style_.width, indent + narrowest) - indent;
    std::string line;
    for (const auto& word : split(printable(text), ' ')) {
        if (!line.empty() && columns(line) + 1 + columns(word) > room) {
            text_.append(painted(trim(line), tone)).append("\n").append(indent, ' ');
            line.clear();
        }
        line.append(line.empty() ? "" : " ").append(word);
    }
    text_ += painted(line, tone);
}

} // namespace gpuwhy
