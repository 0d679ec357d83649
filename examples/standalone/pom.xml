<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.cistern.examples</groupId>
  <artifactId>standalone</artifactId>
  <version>1</version>
  <description>Uses Cistern from a repository, outside its build. See scripts/check-install.</description>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.cistern</groupId>
        <artifactId>cistern-bom</artifactId>
        <version>${cistern.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-jdbc</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-http</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-http2</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-micrometer</artifactId>
    </dependency>
    <dependency>
      <groupId>com.h2database</groupId>
      <artifactId>h2</artifactId>
      <version>2.5.252</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>postgresql</artifactId>
      <version>42.7.15</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.20</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-junit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-spring-boot-starter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
