package model

import (
	"maps"
	"net/url"
	"strconv"
)

// Annotations are what an app says of itself. They bear on no decision. A value is never changed,
// so it may be shared.
type Annotations map[string]string

// The annotations that Heddle shows.
const (
	URLAnnotation      = "url"
	ProgressAnnotation = "progress"
	// AliasAnnotation is the id that another system knows the app by.
	AliasAnnotation = "alias"
)

// Limits on one app's annotations.
const (
	MaxAnnotations     = 64
	MaxAnnotationBytes = 32 << 10
)

// With returns the annotations after some changes. An empty value removes its key.
func (a Annotations) With(changes Annotations) Annotations {
	changed := Annotations{}
	maps.Copy(changed, a)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, value string) bool { return value == "" })
	return changed
}

// Size returns the bytes in the keys and values.
func (a Annotations) Size() (size int) {
	for key, value := range a {
		size += len(key) + len(value)
	}
	return size
}

// Check refuses annotations that are past the limits.
func (a Annotations) Check() error {
	if len(a) > MaxAnnotations {
		return Refuse(Invalid, "annotations", "there are %d, and the limit is %d", len(a), MaxAnnotations)
	}
	for key := range a {
		if key == "" || len(key) > MaxTextLength {
			return Refuse(Invalid, "annotations", "a key must have 1 to %d bytes", MaxTextLength)
		}
	}
	if size := a.Size(); size > MaxAnnotationBytes {
		return Refuse(Invalid, "annotations", "they take %d bytes, and the limit is %d", size, MaxAnnotationBytes)
	}
	return nil
}

// URL returns the app's page, or "" unless it names one that is safe to link to.
func (a Annotations) URL() string {
	page, err := url.Parse(a[URLAnnotation])
	if err != nil || page.Scheme != "http" && page.Scheme != "https" || page.Host == "" {
		return ""
	}
	return page.String()
}

// Progress returns how much of its work the app has done, from 0 to 1, if it has said.
func (a Annotations) Progress() (float64, bool) {
	progress, err := strconv.ParseFloat(a[ProgressAnnotation], 64)
	if err != nil || !(progress >= 0 && progress <= 1) {
		return 0, false
	}
	return progress, true
}
