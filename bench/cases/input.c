#include "bench/cases/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const int64_t max_file_bytes = (int64_t)CB_MAX_FILE_MIB << 20, max_held_bytes = (int64_t)CB_MAX_HELD_MIB << 20;

static void hold(cb_input *input, const char *bytes, int64_t count)
{
    const int64_t needed_bytes = input->read_bytes + count;
    if (needed_bytes > input->held_room_bytes) {
        char *larger = realloc(input->held, input->held_room_bytes = cb_min(2 * needed_bytes, max_held_bytes));
        if (!larger) {
            input->read_errno = ENOMEM;
            return;
        }
        input->held = larger;
    }
    memcpy(input->held + input->read_bytes, bytes, count);
}

static ssize_t read_through(void *cookie, char *buffer, size_t size)
{
    cb_input *input = cookie;
    if (input->read_errno)
        return -1;
    int64_t count = cb_min((int64_t)size, input->read_bytes - input->position_bytes);
    if (count > 0) {
        memcpy(buffer, input->held + input->position_bytes, count);
    } else {
        count = (int64_t)fread(buffer, 1, size, input->origin);
        if (ferror(input->origin))
            input->read_errno = errno;
        if (count > 0 && input->read_bytes + count <= max_held_bytes)
            hold(input, buffer, count);
        input->read_bytes += count;
    }
    input->position_bytes += count;
    return input->read_errno || input->read_bytes > max_file_bytes ? -1 : count;
}

cb_status cb_input_check(const cb_input *input)
{
    if (input->read_errno)
        return cb_fail(CB_FAILED, "cannot read %s: %s", input->label, strerror(input->read_errno));
    if (input->read_bytes > max_file_bytes)
        return cb_fail(CB_INVALID, "%s: larger than the limit of %d MiB", input->label, CB_MAX_FILE_MIB);
    return CB_OK;
}

static cb_status start_stream(cb_input *input, int64_t position_bytes)
{
    if (input->stream)
        fclose(input->stream);
    input->position_bytes = position_bytes;
    input->lines_ended = 0;
    input->stream = fopencookie(input, "r", (cookie_io_functions_t){.read = read_through});
    return input->stream ? CB_OK : cb_fail(CB_NO_MEMORY, "no memory to read %s", input->label);
}

bool cb_input_can_rewind(const cb_input *input)
{
    return input->read_bytes <= max_held_bytes;
}

cb_status cb_input_rewind(cb_input *input)
{
    static const char mark[] = "\xEF\xBB\xBF";
    if (!cb_input_can_rewind(input))
        return cb_fail(CB_INVALID, "%s: larger than the limit of %d MiB for batch files", input->label,
                       CB_MAX_HELD_MIB);
    const bool is_marked = input->read_bytes >= 3 && memcmp(input->held, mark, 3) == 0;
    return start_stream(input, is_marked ? 3 : 0);
}

cb_status cb_input_open(cb_input *input, FILE *origin, const char *label)
{
    *input = (cb_input){.label = label, .origin = origin, .line_buffer = malloc(CB_MAX_LINE_BYTES + 1)};
    if (!input->line_buffer)
        return cb_fail(CB_NO_MEMORY, "no memory to read %s", label);

    struct stat about;
    if (fstat(fileno(origin), &about) == 0 && about.st_size > max_file_bytes) {
        input->read_bytes = about.st_size;
    } else {
        char start[16];
        read_through(input, start, sizeof start);
    }
    const cb_status status = cb_input_check(input);
    return status != CB_OK ? status : cb_input_rewind(input);
}

void cb_input_close(cb_input *input)
{
    if (input->stream)
        fclose(input->stream);
    free(input->held);
    free(input->line_buffer);
}

/* In a file with line feeds, a lone CR redraws a progress bar: editors count no line for it. */
static bool ends_numbered_line(cb_input *input, int last)
{
    if (last == '\r' && (last = getc_unlocked(input->stream)) != '\n')
        ungetc(last, input->stream);
    input->has_line_feeds |= last == '\n';
    return last == '\n' || !input->has_line_feeds;
}

/* Text from a terminal has colour codes, and text from a web page has no-break spaces. */
static void make_plain(char *line)
{
    char *kept = line += strcspn(line, "\x1b\xC2");
    while (*line) {
        if (line[0] == '\x1b' && line[1] == '[') {
            line += 2 + strspn(line + 2, "0123456789;?");
            line += isalpha((unsigned char)*line) != 0;
        } else if (line[0] == '\xC2' && line[1] == '\xA0') {
            *kept++ = ' ';
            line += 2;
        } else {
            *kept++ = *line++;
        }
    }
    *kept = '\0';
}

cb_status cb_input_next_line(cb_input *input)
{
    if (input->repeats_line) {
        input->repeats_line = false;
        return CB_OK;
    }
    input->line_number = input->lines_ended + 1;
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(input->stream)) != EOF && c != '\n' && c != '\r') {
        if (length == CB_MAX_LINE_BYTES)
            return cb_input_blame(input, cb_fail(CB_INVALID, "the line is longer than the limit of 1 MiB"));
        input->has_nul |= !c;
        input->line_buffer[length++] = c ? (char)c : '?';
    }
    input->line_buffer[length] = '\0';
    make_plain(input->line_buffer);
    if (input->has_root_prompts && *input->line_buffer == '#')
        *input->line_buffer = ' ';
    input->is_unended = c == EOF;
    input->line = c == EOF && !length ? NULL : input->line_buffer;
    input->lines_ended += ends_numbered_line(input, c);
    return cb_input_check(input);
}

void cb_input_unread_line(cb_input *input)
{
    input->repeats_line = true;
}

cb_status cb_input_blame(const cb_input *input, cb_status status)
{
    return cb_fail(status, "%s:%" PRId64 ": %s", input->label, input->line_number, cb_last_error());
}
