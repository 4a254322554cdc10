# JMH's jars, for the test that compiles a benchmark without Maven.
for artifact in org.openjdk.jmh:{jmh-core,jmh-generator-annprocess}:1.37 net.sf.jopt-simple:jopt-simple:5.0.4 \
  org.apache.commons:commons-math3:3.6.1; do
  IFS=: read -r _ name version <<<"$artifact"
  [ -e "$TOOLS/jmh/$name-$version.jar" ] ||
    mvn --batch-mode --quiet dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$TOOLS/jmh"
done
