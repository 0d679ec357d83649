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

  <artifactId>cistern-bom</artifactId>
  <packaging>pom</packaging>
  <description>The versions of all Cistern modules</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-jdbc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-http</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-http2</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-junit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-opentelemetry</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <!-- Publishes it without the parent, whose versions of drivers and JUnit would override users'. -->
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <version>1.8.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>flatten</goal>
            </goals>
            <configuration>
              <updatePomFile>true</updatePomFile>
              <outputDirectory>${project.build.directory}</outputDirectory>
              <pomElements>
                <description>keep</description>
                <dependencyManagement>keep</dependencyManagement>
                <dependencies>remove</dependencies>
              </pomElements>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
