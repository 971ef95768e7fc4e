package access

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Day is the length of the unit d in a duration.
const Day = 24 * time.Hour

// ParseDuration reads a duration as people type it in a request for a share or in the ConfigMap. It accepts what
// time.ParseDuration does, in either case and after an optional whole number of days, as in 7d or 1d12h.
func ParseDuration(typed string) (time.Duration, error) {
	text := strings.ToLower(strings.TrimSpace(typed))
	if days, rest, hasDays := strings.Cut(text, "d"); hasDays {
		if count, err := strconv.ParseUint(days, 10, 32); err == nil {
			text = fmt.Sprint(24*count, "h", rest)
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%.100q is not a duration such as 30m, 8h or 2d", typed)
	}
	return d, nil
}

// FormatDuration formats a duration in the largest unit that divides it evenly, such as "2 days".
func FormatDuration(d time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", Day}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if d == unit.length {
			return "1 " + unit.name
		} else if d%unit.length == 0 {
			return fmt.Sprintf("%d %ss", d/unit.length, unit.name)
		}
	}
	return d.String()
}
