<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.cistern</groupId>
    <artifactId>cistern-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>cistern-http2</artifactId>
  <description>HTTP/2 for Cistern's HTTP client</description>

  <dependencies>
    <!-- It brings httpcore5-h2, in the version that goes with its httpclient5. -->
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-http</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-junit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>testbed</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-web</artifactId>
      <version>7.1.0</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.github.openfeign</groupId>
      <artifactId>feign-hc5</artifactId>
      <version>13.17</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- The client's test fixtures, and the stalls that come before a protocol is chosen. -->
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>add-test-source</goal>
            </goals>
            <configuration>
              <sources>
                <source>../cistern-http/src/test/java</source>
              </sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <testIncludes>
            <testInclude>**/Http2*.java</testInclude>
            <testInclude>**/HttpTest.java</testInclude>
            <testInclude>**/Api.java</testInclude>
            <testInclude>**/View.java</testInclude>
            <testInclude>**/Punctuality.java</testInclude>
            <testInclude>**/SmallHeap.java</testInclude>
            <testInclude>**/StallTest.java</testInclude>
          </testIncludes>
        </configuration>
      </plugin>
    </plugins>
    <testResources>
      <testResource>
        <directory>../cistern-http/src/test/resources</directory>
      </testResource>
    </testResources>
  </build>
</project>
