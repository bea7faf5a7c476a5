// Package hadooppb has the part of Hadoop's wire messages that the YARN gateway reads and writes.
package hadooppb
