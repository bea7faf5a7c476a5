package launch

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reference    = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)
)

// javaOpens stands for <ADD_OPENS>. A Java older than modules passes over them.
const javaOpens = "-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED " +
	"--add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"

// Check refuses what no node could launch.
func Check(context *hadooppb.LaunchContext) error {
	if len(context.GetCommand()) == 0 {
		return errors.New("the container has no command")
	}
	for _, variable := range context.GetEnvironment() {
		if !variableName.MatchString(variable.GetName()) {
			return fmt.Errorf("%.64q cannot be the name of an environment variable", variable.GetName())
		}
	}
	for _, named := range context.GetResources() {
		switch link, url := named.GetLink(), named.GetResource().GetUrl(); {
		case !filepath.IsLocal(link) || filepath.Clean(link) == ".":
			return fmt.Errorf("the resource %.200q must have a name within the container's directory", link)
		case url.GetScheme() != "file" && url.GetScheme() != "hdfs":
			return fmt.Errorf("the resource %.200q is on %.20s://, which is not supported: nodes fetch from file:// and hdfs://", link, url.GetScheme())
		case named.GetResource().GetType() == hadooppb.LocalResourceType_RESOURCE_PATTERN:
			return fmt.Errorf("the resource %.200q is of type PATTERN, which is not supported", link)
		}
	}
	return nil
}

// script returns the text for bash that starts the container. It puts values and the command between
// double quotes as they are, since programs escape them for just that, and expect variables to expand.
// The variables in fixed keep the values that they have already.
func script(context *hadooppb.LaunchContext, logDir string, fixed map[string]string) string {
	expand := strings.NewReplacer("{{", "$", "}}", "", "<CPS>", ":", "<LOG_DIR>", logDir, "<ADD_OPENS>", javaOpens).Replace
	unwritten := map[string]string{}
	for _, variable := range context.GetEnvironment() {
		if _, isFixed := fixed[variable.GetName()]; !isFixed {
			unwritten[variable.GetName()] = expand(variable.GetValue())
		}
	}
	var text strings.Builder
	var export func(name string)
	export = func(name string) {
		value, due := unwritten[name]
		if !due {
			return
		}
		delete(unwritten, name)
		for _, used := range reference.FindAllStringSubmatch(value, -1) {
			export(used[1])
		}
		fmt.Fprintf(&text, "export %s=\"%s\"\n", name, value)
	}
	for _, variable := range context.GetEnvironment() {
		export(variable.GetName())
	}
	fmt.Fprintf(&text, "exec \"$BASH\" -c \"%s\"\n", expand(strings.Join(context.GetCommand(), " ")))
	return text.String()
}
