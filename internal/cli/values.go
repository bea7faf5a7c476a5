package cli

import "github.com/heddle-sched/heddle/resource"

// resourcesValue is a flag that takes "cpu=4,memory=8Gi".
type resourcesValue resource.List

func (v *resourcesValue) String() string { return resource.List(*v).String() }
func (v *resourcesValue) Type() string   { return "RESOURCES" }

func (v *resourcesValue) Set(text string) error {
	list, err := resource.ParseList(text)
	if err == nil {
		*v = resourcesValue(list)
	}
	return err
}
