#include "query/selection.h"

#include "query/filter.h"
#include "stream/recording.h"

bool input_filters_pass(const perfclock_input *input, const perfclock_row *row) {
    for (uint32_t index = 0; index < input->filter_count; index++)
        if (!filter_passes(input->filters[index], row)) return false;
    return true;
}

bool input_selects(const perfclock_input *input, const perfclock_row *row) {
    const perfclock_scan *window = &input->window;
    bool by_wall = window->first_wall_ns != INT64_MIN || window->last_wall_ns != INT64_MAX;
    return row->time_ns >= window->first_ns && row->time_ns <= window->last_ns &&
           (!by_wall || (row->has & PERFCLOCK_HAS_WALL && row->wall_ns >= window->first_wall_ns &&
                         row->wall_ns <= window->last_wall_ns)) &&
           input_filters_pass(input, row);
}

void input_window(const perfclock_input *input, uint64_t *from_ns, uint64_t *to_ns) {
    const perfclock_scan *window = &input->window;
    uint64_t first_ns = 0, last_ns = UINT64_MAX;
    if (window->first_wall_ns != INT64_MIN || window->last_wall_ns != INT64_MAX)
        reference_window(&input->recording->reference, window->first_wall_ns, window->last_wall_ns,
                         &first_ns, &last_ns);
    *from_ns = MAX(window->first_wall_ns == INT64_MIN ? 0 : MAX(first_ns, 1), window->first_ns);
    last_ns = MIN(window->last_wall_ns == INT64_MAX ? UINT64_MAX : last_ns, window->last_ns);
    *to_ns = last_ns + (last_ns != UINT64_MAX);
}
