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

  <artifactId>cistern-spring-boot-starter</artifactId>
  <description>Spring Boot auto-configuration</description>

  <!--
    One jar serves Spring Boot 3.5 and 4, and brings neither. It is compiled against 3.5 plus the two
    modules of 4 whose classes moved. Nothing could run on that mixture, so the tests are in it/.
  -->
  <properties>
    <boot3.version>3.5.16</boot3.version>
    <boot4.version>4.0.10</boot4.version>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <!-- Spring's class files name annotations that are not on the class path. -->
    <xlint>-Xlint:all,-classfile</xlint>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-jdbc</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-micrometer</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-opentelemetry</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-http</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-jdbc</artifactId>
      <version>${boot3.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-web</artifactId>
      <version>${boot3.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-actuator</artifactId>
      <version>${boot3.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-jdbc</artifactId>
      <version>${boot4.version}</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-health</artifactId>
      <version>${boot4.version}</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- The two versions share packages, so javac could not compile the descriptor.
           The plugin dates the jar in local time, which .mvn/jvm.config therefore fixes at UTC. -->
      <plugin>
        <groupId>org.moditect</groupId>
        <artifactId>moditect-maven-plugin</artifactId>
        <version>1.2.2.Final</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>add-module-info</goal>
            </goals>
            <configuration>
              <module>
                <moduleInfoFile>src/main/moditect/module-info.java</moduleInfoFile>
              </module>
              <overwriteExistingFiles>true</overwriteExistingFiles>
              <failOnWarning>false</failOnWarning>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
